//! Finds which products a message names, and which labels may speak for each.

use std::cmp::Reverse;
use std::ops::Range;

use super::catalog::{Entry, Formula, Labels};
use super::mentions::{self, Mention};
use super::names;
use super::tables::{ROUTES, Route, pattern, words};
use crate::assistants::text::is_hangul;
use crate::medical::Kind;
use crate::medical::knowledge::Lexicon;

/// A drug or a product that a message names.
pub(super) struct Subject<'a> {
    /// As typed, or else the lexicon's name.
    pub name: String,
    /// Where the message names it. Empty if it is misspelt or only referred to.
    pub places: Vec<Range<usize>>,
    pub formula: Formula,
    /// The labels of products with the very name that was typed.
    pub products: Vec<&'a Entry>,
    /// Whether the name goes on, as in "Alphex PM", to one of a product that is not known.
    pub is_unknown_variant: bool,
    /// The salt that was typed with the name.
    salts: Vec<&'static str>,
}

/// The subjects in a message in lower case, of which the reader has found `drugs`.
///
/// The reader gives ingredients, so the message is searched again for the products that hold them.
pub(super) fn find<'a>(
    labels: &'a Labels,
    lexicon: &Lexicon,
    message: &str,
    drugs: &[String],
) -> Vec<Subject<'a>> {
    let accepted: Vec<Formula> = drugs.iter().map(|drug| formula_of(lexicon, drug)).collect();
    let mut subjects: Vec<Subject<'a>> = Vec::new();
    for mention in mentions::find(message, |name| meaning(labels, lexicon, name)) {
        let subject = Subject::mentioned(message, mention);
        if !accepted.iter().flatten().any(|key| subject.has(key)) {
            continue;
        }
        if let Some(same) = subjects
            .iter_mut()
            .find(|known| known.formula == subject.formula)
        {
            same.places.extend(subject.places);
            same.products.extend(subject.products);
        } else if let Some(last) = subjects.last_mut()
            && last.is_joined_to(&subject, message)
        {
            last.join(subject);
        } else {
            subjects.push(subject);
        }
    }
    for (drug, formula) in drugs.iter().zip(accepted) {
        let is_found = |key: &String| subjects.iter().any(|subject| subject.has(key));
        if !formula.iter().all(is_found) {
            subjects.push(Subject::new(drug, formula));
        }
    }
    merge_examples(&mut subjects, message);
    subjects
}

/// "A sedative such as alphazine" is one subject, which is the example.
fn merge_examples(subjects: &mut Vec<Subject<'_>>, message: &str) {
    let mut index = 1;
    while index < subjects.len() {
        let between = subjects[index - 1].text_up_to(&subjects[index], message);
        if between.is_some_and(|text| pattern("example").is_match(text)) {
            subjects.remove(index - 1);
        } else {
            index += 1;
        }
    }
}

/// The formula of a drug or a product of the lexicon.
fn formula_of(lexicon: &Lexicon, name: &str) -> Formula {
    let mut formula = Formula::new();
    if let Some(id) = lexicon.find(name) {
        for &ingredient in &lexicon[id].ingredients {
            formula.push(names::key(lexicon, &lexicon[ingredient].name));
        }
    }
    if formula.is_empty() {
        formula.push(names::key(lexicon, name));
    }
    formula.sort();
    formula.dedup();
    formula
}

/// The formula that a name stands for, and the labels of the products with that name.
fn meaning<'a>(
    labels: &'a Labels,
    lexicon: &Lexicon,
    name: &str,
) -> Option<(Formula, Vec<&'a Entry>)> {
    let known = lexicon
        .find(name)
        .filter(|&id| lexicon[id].kind == Kind::Medication);
    let mut products = labels.named(name);
    let Some(id) = known else {
        return Some((products.first()?.formula.clone(), products));
    };
    let formula = formula_of(lexicon, &lexicon[id].name);
    // An ingredient's name means the ingredient, even if a product with more in it has that name too.
    let is_ingredient = lexicon[id].ingredients.is_empty()
        && (lexicon[id].name == name || lexicon[id].korean.as_deref() == Some(name));
    if is_ingredient || products.iter().any(|entry| entry.formula == formula) {
        products.retain(|entry| entry.formula == formula);
    }
    // Otherwise a product's own label knows its ingredients better than a table of brands does.
    match products.first() {
        Some(entry) => Some((entry.formula.clone(), products)),
        None => Some((formula, products)),
    }
}

impl<'a> Subject<'a> {
    fn new(name: &str, formula: Formula) -> Self {
        Self {
            name: name.into(),
            places: Vec::new(),
            formula,
            products: Vec::new(),
            is_unknown_variant: false,
            salts: Vec::new(),
        }
    }

    fn mentioned(message: &str, mention: Mention<(Formula, Vec<&'a Entry>)>) -> Self {
        let (formula, products) = mention.meaning;
        let typed = &message[mention.range.clone()];
        let next = mentions::next_word(message, mention.range.end);
        let mut subject = Self::new(typed, formula);
        let is_variant = |variant: &&&str| {
            next == **variant || (variant.contains(is_hangul) && next.starts_with(**variant))
        };
        if let Some(variant) = words("variants").iter().find(is_variant) {
            subject.name = format!("{typed} {variant}");
            subject.is_unknown_variant = true;
        }
        subject.salts = names::salts(&format!("{typed} {next}"));
        subject.products = products;
        subject.places.push(mention.range);
        subject
    }

    fn has(&self, key: &String) -> bool {
        self.formula.contains(key)
            || self
                .products
                .iter()
                .any(|entry| entry.formula.contains(key))
    }

    /// What the message has between this subject and a later one.
    fn text_up_to<'m>(&self, next: &Self, message: &'m str) -> Option<&'m str> {
        message.get(self.places.last()?.end..next.places.first()?.start)
    }

    /// Whether the two are written as one product, as in "alphazine/betamol".
    fn is_joined_to(&self, next: &Self, message: &str) -> bool {
        matches!(self.text_up_to(next, message), Some("/" | " / " | "-"))
    }

    /// Makes this the combination of the two.
    pub(super) fn join(&mut self, other: Self) {
        self.name = format!("{}/{}", self.name, other.name);
        self.places.extend(other.places);
        self.formula.extend(other.formula);
        self.formula.sort();
        self.formula.dedup();
        self.products.clear();
        self.salts.clear();
    }

    /// Whether the name that was typed is that of products with different ingredients.
    pub(super) fn is_ambiguous(&self) -> bool {
        self.products
            .iter()
            .any(|entry| entry.formula != self.formula)
    }

    /// The labels with exactly the subject's ingredients, the best for this message first.
    pub(super) fn labels(&self, labels: &'a Labels, message: &str, korean: bool) -> Vec<&'a Entry> {
        if self.is_unknown_variant {
            return Vec::new();
        }
        let mut entries = self.products.clone();
        let others = labels.with_formula(&self.formula);
        entries.extend(others.into_iter().filter(|entry| !self.is_named(entry)));
        let route = route_in(message);
        entries.sort_by_cached_key(|entry| {
            let document = &entry.document;
            let brand = document.brand.to_lowercase();
            let is_for_children = words("for_children")
                .iter()
                .any(|word| brand.contains(word));
            (
                self.is_other_salt(entry) || is_other_route(entry, route),
                !self.is_named(entry),
                !document.is_systemic(),
                document.is_korean() != korean,
                !document.has_route("oral"),
                is_for_children,
                // Of the products of a family, the one whose name begins as typed and adds least.
                !brand.starts_with(&self.name),
                Reverse(document.sections.len()),
                brand.len(),
            )
        });
        entries
    }

    pub(super) fn is_named(&self, entry: &Entry) -> bool {
        self.products
            .iter()
            .any(|named| std::ptr::eq(*named, entry))
    }

    /// Whether the label is for another salt than was typed. Salts can differ in dose and in use.
    pub(super) fn is_other_salt(&self, entry: &Entry) -> bool {
        if self.salts.is_empty() {
            return false;
        }
        let document = &entry.document;
        let salts = names::salts(&format!(
            "{} {}",
            document.generic_name,
            document.ingredients.join(" ")
        ));
        !salts.is_empty() && !self.salts.iter().any(|salt| salts.contains(salt))
    }
}

/// The way of taking a drug that a message names.
pub(super) fn route_in(message: &str) -> Option<&'static Route> {
    ROUTES.iter().find(|route| route.cue.is_in(message))
}

pub(super) fn is_other_route(entry: &Entry, asked: Option<&Route>) -> bool {
    let document = &entry.document;
    asked
        .is_some_and(|route| !document.routes.is_empty() && !document.has_route(route.name.english))
}
