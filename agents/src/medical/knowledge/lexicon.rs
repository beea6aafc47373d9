//! Concepts, the words for them, and what each is a kind of.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::medical::Kind;
use crate::medical::table::{each, rows};

/// A concept's index in the lexicon.
pub(in crate::medical) type Id = usize;

/// A symptom, a disease, a drug, a class of drugs, a habit or the like.
#[derive(Default)]
pub(in crate::medical) struct Concept {
    /// In English and in lower case.
    pub name: String,
    pub kind: Kind,
    /// Each concept with a row in a built-in table has one. Of the others, only drugs that a Korean table or leaflet names do.
    pub korean: Option<String>,
    pub ontology_id: Option<String>,
    pub cui: Option<String>,
    /// What it is a kind of.
    pub parents: Vec<Id>,
    /// Empty unless it is a product with several ingredients.
    pub ingredients: Vec<Id>,
}

impl Concept {
    /// Whether it is from the built-in tables, and so can be named by a rule. This is told by its
    /// Korean name, so it is also true of a drug that a data folder has given one.
    pub(in crate::medical) fn is_built_in(&self) -> bool {
        self.korean.is_some()
    }
}

#[derive(Default)]
pub(in crate::medical) struct Lexicon {
    concepts: Vec<Concept>,
    /// Each word in its folded form. The first meaning that a word is given stands.
    words: HashMap<String, Id>,
    /// The symptom that a site and a complaint make together.
    composed: HashMap<(&'static str, &'static str), Id>,
}

/// The form in which words are compared: lower case, with single spaces for hyphens and blanks.
pub(in crate::medical) fn fold(word: &str) -> String {
    // Nearly all of the tables' words are ASCII, and normalising those would slow the start.
    let plain = if word.is_ascii() {
        word.to_ascii_lowercase()
    } else {
        let normalised: String = word.nfkc().collect();
        normalised.to_lowercase().replace('’', "'")
    };
    let pieces: Vec<_> = plain
        .split(|letter: char| letter == '-' || letter.is_whitespace())
        .filter(|piece| !piece.is_empty())
        .collect();
    pieces.join(" ")
}

/// The rows of the built-in tables: a name, Korean words, English words and parents.
fn built_in_rows() -> Vec<(Kind, [&'static str; 4])> {
    let mut all = Vec::new();
    for (kind, table) in [
        (Kind::Symptom, include_str!("../tables/symptoms.tsv")),
        (Kind::Condition, include_str!("../tables/conditions.tsv")),
        (Kind::Medication, include_str!("../tables/drugs.tsv")),
    ] {
        all.extend(rows(table).map(|row| (kind, row)));
    }
    for [kind, name, korean, english] in rows(include_str!("../tables/others.tsv")) {
        let kind = serde_json::from_value(kind.into()).expect("others.tsv starts rows with kinds");
        all.push((kind, [name, korean, english, ""]));
    }
    all
}

impl Lexicon {
    pub(super) fn built_in() -> Self {
        let rows = built_in_rows();
        let mut lexicon = Self::default();
        // All names are added first, so that no other row's word can take a concept's own name.
        for (kind, [name, ..]) in &rows {
            lexicon.concept(name, *kind);
        }
        for (kind, [name, korean, english, parents]) in rows {
            let id = lexicon.concept(name, kind);
            for word in each(korean).chain(each(english)) {
                if let Some(site_and_complaint) = word.split_once('+') {
                    lexicon.composed.insert(site_and_complaint, id);
                } else {
                    lexicon.add_word(word, id);
                }
            }
            lexicon[id].korean = each(korean).next().map(String::from);
            lexicon[id].parents = each(parents)
                .map(|parent| lexicon.concept(parent, kind))
                .collect();
            if name.contains('+') {
                lexicon[id].ingredients = name
                    .split(" + ")
                    .map(|ingredient| lexicon.concept(ingredient, kind))
                    .collect();
            }
        }
        lexicon
    }

    /// The concept that `name` stands for. It is added if there is none.
    pub(super) fn concept(&mut self, name: &str, kind: Kind) -> Id {
        if let Some(id) = self.find(name) {
            return id;
        }
        let id = self.concepts.len();
        self.concepts.push(Concept {
            name: name.to_lowercase(),
            kind,
            ..Concept::default()
        });
        self.add_word(name, id);
        id
    }

    /// The drug with these ingredients. It is added if there is none.
    pub(super) fn product(&mut self, ingredients: &[Id]) -> Id {
        let names: Vec<_> = ingredients.iter().map(|&id| &*self[id].name).collect();
        let id = self.concept(&names.join(" + "), Kind::Medication);
        if ingredients.len() > 1 {
            self[id].ingredients = ingredients.into();
        }
        id
    }

    pub(super) fn add_word(&mut self, word: &str, id: Id) {
        let word = fold(word);
        // Korean is often typed without its spaces.
        if !word.is_ascii() {
            self.words.entry(word.replace(' ', "")).or_insert(id);
        }
        self.words.entry(word).or_insert(id);
    }

    pub(in crate::medical) fn find(&self, word: &str) -> Option<Id> {
        self.words
            .get(word)
            .or_else(|| self.words.get(&fold(word)))
            .copied()
    }

    /// The symptom that a site and a complaint of `parts.tsv` make. A site of the body falls back
    /// on the symptom for any such site, which the table writes as `*`.
    pub(in crate::medical) fn symptom_of(
        &self,
        site: &'static str,
        is_body: bool,
        complaint: &'static str,
    ) -> Option<Id> {
        match self.composed.get(&(site, complaint)) {
            None if is_body => self.composed.get(&("*", complaint)).copied(),
            exact => exact.copied(),
        }
    }

    /// Every word with its concept, in no fixed order.
    pub(in crate::medical) fn words(&self) -> impl Iterator<Item = (&str, Id)> {
        self.words.iter().map(|(word, &id)| (word.as_str(), id))
    }

    pub(in crate::medical) fn count(&self, kind: Kind) -> usize {
        self.concepts
            .iter()
            .filter(|concept| concept.kind == kind)
            .count()
    }

    /// The concept and all that it is a kind of, each once, since an ontology may have cycles.
    pub(in crate::medical) fn lineage(&self, name: &str) -> Vec<Id> {
        let mut found = Vec::from_iter(self.find(name));
        let mut next = 0;
        while let Some(&id) = found.get(next) {
            for parent in &self[id].parents {
                if !found.contains(parent) {
                    found.push(*parent);
                }
            }
            next += 1;
        }
        found
    }

    pub(in crate::medical) fn is_a(&self, name: &str, class: &str) -> bool {
        name == class || self.lineage(name).iter().any(|&id| self[id].name == class)
    }
}

impl std::ops::Index<Id> for Lexicon {
    type Output = Concept;

    fn index(&self, id: Id) -> &Concept {
        &self.concepts[id]
    }
}

impl std::ops::IndexMut<Id> for Lexicon {
    fn index_mut(&mut self, id: Id) -> &mut Concept {
        &mut self.concepts[id]
    }
}
