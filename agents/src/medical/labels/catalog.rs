//! All the labels, filed by their ingredients and by their products' names.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::document::{Batch, Document};
use super::names;
use super::statements::Statements;
use super::tables::{KOREAN_INGREDIENTS, words};
use crate::assistants::text::is_hangul;
use crate::medical::Kind;
use crate::medical::knowledge::{Id, Lexicon, fold};

/// The sorted [keys](names::key) of a product's active ingredients.
pub(super) type Formula = Vec<String>;

/// A label in the catalog.
pub(super) struct Entry {
    pub document: Document,
    pub formula: Formula,
    /// What it says of other drugs. It is worked out when first asked for.
    pub statements: OnceLock<Statements>,
}

/// The labels of a data folder.
#[derive(Default)]
pub(in crate::medical) struct Labels {
    entries: Vec<Entry>,
    /// Both hold positions in `entries`. The names are folded, and Korean ones have no spaces.
    by_formula: HashMap<Formula, Vec<usize>>,
    by_product_name: BTreeMap<String, Vec<usize>>,
}

impl Labels {
    /// Files the labels, and teaches the lexicon the names of their ingredients and products.
    pub(in crate::medical) fn new(batches: Vec<Batch>, lexicon: &mut Lexicon) -> Self {
        let mut documents: Vec<_> = batches
            .into_iter()
            .flat_map(|batch| batch.documents)
            .collect();
        // A Korean ingredient can only be linked to an English name that is known by then.
        documents.sort_by_key(Document::is_korean);
        let mut labels = Self::default();
        let mut ingredients = Ingredients::default();
        for document in documents {
            labels.add(document, &mut ingredients, lexicon);
        }
        labels.teach_product_names(&ingredients, lexicon);
        labels
    }

    fn add(&mut self, document: Document, ingredients: &mut Ingredients, lexicon: &mut Lexicon) {
        let in_generic_name = names::split_generic(&document.generic_name);
        // A kit's generic name may list more than its substances do.
        let written = if in_generic_name.len() > document.ingredients.len() {
            &in_generic_name
        } else {
            &document.ingredients
        };
        let mut formula = Formula::new();
        for name in written {
            if document.is_unapproved {
                formula.push(names::key(lexicon, name));
            } else {
                formula.push(ingredients.learn(name, lexicon));
            }
        }
        formula.sort();
        formula.dedup();
        let is_carrier = |key: &String| words("carriers").contains(key.as_str());
        if !formula.iter().all(is_carrier) {
            formula.retain(|key| !is_carrier(key));
        }

        let position = self.entries.len();
        for name in product_names(&document) {
            self.by_product_name.entry(name).or_default().push(position);
        }
        if !document.is_unapproved {
            self.by_formula
                .entry(formula.clone())
                .or_default()
                .push(position);
            if let [key] = &formula[..]
                && let Some(drug) = ingredients.concepts.get(key)
            {
                for class in &document.classes {
                    lexicon.add_class(*drug, class);
                }
                self.add_generic_name(&in_generic_name, key, *drug, lexicon);
            }
        }
        self.entries.push(Entry {
            document,
            formula,
            statements: OnceLock::new(),
        });
    }

    /// Lets the label that is being added be found by its generic name, where its substance has another.
    fn add_generic_name(&mut self, generic: &[String], key: &str, drug: Id, lexicon: &mut Lexicon) {
        let [name] = generic else {
            return;
        };
        if lexicon.find(name).is_none() && !names::is_everyday(name) {
            lexicon.add_product(name, &[drug]);
        }
        let other_key = names::key(lexicon, name);
        if other_key != key {
            let position = self.entries.len();
            self.by_formula
                .entry(vec![other_key])
                .or_default()
                .push(position);
        }
    }

    /// A name that stands for several formulas is taught with the ingredients of them all, so that
    /// a doubt means a warning.
    fn teach_product_names(&self, ingredients: &Ingredients, lexicon: &mut Lexicon) {
        let mut last_name = "";
        let mut last_drugs = Vec::new();
        for (name, positions) in &self.by_product_name {
            let mut drugs = Vec::new();
            for entry in self.at(positions) {
                // Non-prescription products are often named for what they do, as in "Anti Itch".
                let is_description = entry.document.is_over_the_counter && name.contains(' ');
                if !is_description && !entry.document.is_unapproved {
                    drugs.extend(
                        entry
                            .formula
                            .iter()
                            .filter_map(|key| ingredients.concepts.get(key)),
                    );
                }
            }
            drugs.sort_unstable();
            drugs.dedup();
            // A Korean word is also found with an ending, such as a form and a strength. Leaving
            // those names out halves the time that building the matcher takes for them.
            let is_longer_form =
                name.contains(is_hangul) && name.starts_with(last_name) && drugs == last_drugs;
            if is_longer_form || names::is_everyday(name) {
                continue;
            }
            // A name that had a meaning before keeps it, so its longer forms are still needed.
            if lexicon.find(name).is_none() {
                lexicon.add_product(name, &drugs);
                last_name = name;
                last_drugs = drugs;
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The labels of products with exactly these ingredients.
    pub(super) fn with_formula(&self, formula: &[String]) -> Vec<&Entry> {
        self.by_formula
            .get(formula)
            .map_or(Vec::new(), |positions| self.at(positions))
    }

    /// The labels of products with this folded name.
    pub(super) fn named(&self, name: &str) -> Vec<&Entry> {
        self.by_product_name
            .get(name)
            .map_or(Vec::new(), |positions| self.at(positions))
    }

    fn at(&self, positions: &[usize]) -> Vec<&Entry> {
        positions
            .iter()
            .map(|&position| &self.entries[position])
            .collect()
    }
}

/// The product's own names. A brand that only repeats the generic name is none.
fn product_names(document: &Document) -> Vec<String> {
    if document.is_korean() {
        return names::korean_product_names(&document.brand);
    }
    let brand = names::bare(&document.brand);
    let generic = fold(&format!(
        "{} {}",
        document.generic_name,
        document.ingredients.join(" ")
    ));
    if brand.split(' ').all(|word| generic.contains(word)) {
        return Vec::new();
    }
    let mut found = vec![brand.clone()];
    // People leave off the rest of a name such as "Alphex Starter Pack". A non-prescription brand's
    // first word is often a shop's name, or a family of products with different ingredients.
    if let Some((first, _)) = brand.split_once(' ')
        && !document.is_over_the_counter
        && !generic.contains(first)
    {
        found.push(first.into());
    }
    found
}

/// The ingredients that the labels have taught the lexicon.
#[derive(Default)]
struct Ingredients {
    /// The key for each name as written. Labels repeat the same few names.
    keys: HashMap<String, String>,
    /// The concept for each key that has one.
    concepts: HashMap<String, Id>,
}

impl Ingredients {
    /// Returns the ingredient's key.
    fn learn(&mut self, written: &str, lexicon: &mut Lexicon) -> String {
        if let Some(key) = self.keys.get(written) {
            return key.clone();
        }
        let key = names::key(lexicon, written);
        if let Some(drug) = concept(&key, lexicon) {
            let name = names::bare(written);
            if KOREAN_INGREDIENTS.contains_key(name.as_str()) && !names::is_everyday(&name) {
                lexicon.add_korean_name(&name, drug);
            }
            // With its salt it is one name, or "alphazine potassium" would be read as two drugs.
            if written.contains(' ') && !names::is_everyday(&name) {
                lexicon.add_product(written, &[drug]);
            }
            self.concepts.insert(key.clone(), drug);
        }
        self.keys.insert(written.into(), key.clone());
        key
    }
}

/// The drug with this key, which is new if the lexicon lacks it. An everyday word gets none.
fn concept(key: &str, lexicon: &mut Lexicon) -> Option<Id> {
    if let Some(known) = lexicon.find(key) {
        return (lexicon[known].kind == Kind::Medication).then_some(known);
    }
    if key.contains(is_hangul) && key.chars().count() <= 3 {
        // Short names are mostly herbs and foods. As "생강 성분", ginger can be named as unchecked
        // without the word for it becoming a drug.
        return Some(lexicon.drug(&format!("{key} 성분")));
    }
    if key.is_empty() || names::is_everyday(key) {
        return None;
    }
    Some(lexicon.drug(key))
}
