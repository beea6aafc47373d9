//! Concepts, the words for them, and what each is a kind of.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::medical::Kind;
use crate::medical::table::{each, rows};

pub(in crate::medical) type Id = usize;

#[derive(Default)]
pub(in crate::medical) struct Concept {
    pub name: String,
    pub kind: Kind,
    pub korean: Option<String>,
    pub ontology_id: Option<String>,
    pub cui: Option<String>,
    pub parents: Vec<Id>,
    /// Of a product with more than one.
    pub ingredients: Vec<Id>,
}

#[derive(Default)]
pub(in crate::medical) struct Lexicon {
    concepts: Vec<Concept>,
    /// In their folded form. The first meaning of a word stands.
    words: HashMap<String, Id>,
    /// The symptom that a site and a complaint make.
    pub composed: HashMap<(&'static str, &'static str), Id>,
}

/// The form in which words are compared.
pub(in crate::medical) fn fold(word: &str) -> String {
    // Nearly all of the tables' words are ASCII, and normalising them took a sixth of the start-up.
    let plain = match word.is_ascii() {
        true => word.to_ascii_lowercase(),
        false => word
            .nfkc()
            .collect::<String>()
            .to_lowercase()
            .replace('’', "'"),
    };
    let words = plain.split(|letter: char| letter == '-' || letter.is_whitespace());
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

impl Lexicon {
    pub(super) fn built_in() -> Self {
        let of = |kind, table| rows(table).map(move |row| (kind, row));
        let others =
            rows(include_str!("../tables/others.tsv")).map(|[kind, name, korean, english]| {
                (
                    serde_json::from_value(kind.into()).expect("a kind"),
                    [name, korean, english, ""],
                )
            });
        let all: Vec<(Kind, [&str; 4])> = of(Kind::Symptom, include_str!("../tables/symptoms.tsv"))
            .chain(of(
                Kind::Condition,
                include_str!("../tables/conditions.tsv"),
            ))
            .chain(of(Kind::Medication, include_str!("../tables/drugs.tsv")))
            .chain(others)
            .collect();
        let mut this = Self::default();
        let ids: Vec<_> = all
            .iter()
            .map(|(kind, [name, ..])| this.concept(name, *kind))
            .collect();
        for (id, (kind, [name, korean, english, parents])) in ids.into_iter().zip(all) {
            for word in each(korean).chain(each(english)) {
                match word.split_once('+') {
                    Some(parts) => drop(this.composed.insert(parts, id)),
                    None => this.add_word(word, id),
                }
            }
            this[id].korean = each(korean).next().map(String::from);
            this[id].parents = each(parents)
                .map(|parent| this.concept(parent, kind))
                .collect();
            if name.contains('+') {
                this[id].ingredients = name
                    .split(" + ")
                    .map(|part| this.concept(part, kind))
                    .collect();
            }
        }
        this
    }

    /// The concept that `name` stands for, which is new if it stood for none.
    pub(super) fn concept(&mut self, name: &str, kind: Kind) -> Id {
        self.find(name).unwrap_or_else(|| {
            self.concepts.push(Concept {
                name: name.to_lowercase(),
                kind,
                ..Concept::default()
            });
            self.add_word(name, self.concepts.len() - 1);
            self.concepts.len() - 1
        })
    }

    /// One ingredient, or a product of several.
    pub(super) fn product(&mut self, ingredients: &[Id]) -> Id {
        let name = ingredients
            .iter()
            .map(|&id| &*self[id].name)
            .collect::<Vec<_>>()
            .join(" + ");
        let id = self.concept(&name, Kind::Medication);
        if ingredients.len() > 1 {
            self[id].ingredients = ingredients.into();
        }
        id
    }

    pub(super) fn add_word(&mut self, word: &str, id: Id) {
        let word = fold(word);
        // Korean is spaced at will.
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

    pub(in crate::medical) fn words(&self) -> impl Iterator<Item = (&str, Id)> {
        self.words.iter().map(|(word, &id)| (word.as_str(), id))
    }

    pub(in crate::medical) fn count(&self, kind: Kind) -> usize {
        self.concepts
            .iter()
            .filter(|concept| concept.kind == kind)
            .count()
    }

    /// The concept and all that it is a kind of. An ontology may have cycles.
    pub(in crate::medical) fn lineage(&self, name: &str) -> Vec<Id> {
        let (mut found, mut next) = (Vec::from_iter(self.find(name)), 0);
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
