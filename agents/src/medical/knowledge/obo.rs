//! Ontologies of symptoms and diseases, in the OBO flat format.

use std::collections::HashMap;

use stepgraph::NodeResult;

use super::{Id, Lexicon, fold};
use crate::medical::Kind;
use crate::medical::table::listed;

#[derive(Default)]
pub(super) struct Term {
    id: String,
    name: String,
    /// The exact synonyms that are fit to be words of the lexicon.
    synonyms: Vec<String>,
    /// Its id in the UMLS.
    cui: Option<String>,
    /// The ids of the terms that it is a kind of.
    parents: Vec<String>,
    is_obsolete: bool,
}

impl Term {
    fn parse(stanza: &str) -> Self {
        let mut term = Self::default();
        for line in stanza.split(['\n', '\r']).map(str::trim) {
            // A stanza of another type begins.
            if line.starts_with('[') {
                break;
            }
            if let Some((tag, value)) = line.split_once(':') {
                term.set(tag, value.trim());
            }
        }
        term
    }

    fn set(&mut self, tag: &str, value: &str) {
        let first_word = || value.split_whitespace().next().unwrap_or_default();
        match tag {
            "id" => self.id = first_word().into(),
            "name" => self.name = value.into(),
            "synonym" if value.contains("\" EXACT") => {
                if let Some(synonym) = value.split('"').nth(1)
                    && is_usable(synonym)
                {
                    self.synonyms.push(synonym.into());
                }
            }
            "xref" if self.cui.is_none() => {
                self.cui = first_word().strip_prefix("UMLS_CUI:").map(String::from);
            }
            "is_a" => self.parents.push(first_word().into()),
            "is_obsolete" => self.is_obsolete = first_word() == "true",
            _ => {}
        }
    }

    fn kind(&self) -> Kind {
        if self.id.starts_with("SYMP:") {
            Kind::Symptom
        } else {
            Kind::Condition
        }
    }
}

/// The terms that are fit for the lexicon.
pub(super) fn terms(text: &str) -> NodeResult<Vec<Term>> {
    let mut terms = Vec::new();
    for (number, stanza) in text.split("[Term]").enumerate().skip(1) {
        let term = Term::parse(stanza);
        if term.is_obsolete {
            continue;
        }
        if term.id.is_empty() || term.name.is_empty() {
            return Err(format!("term {number} lacks its id or its name").into());
        }
        if is_usable(&term.name) {
            terms.push(term);
        }
    }
    Ok(terms)
}

/// Leaves out headings, acronyms and allergies, which the rules read better than a list does.
fn is_usable(word: &str) -> bool {
    let is_acronym = word.len() <= 5 && !word.contains(char::is_lowercase);
    let folded = fold(word);
    !is_acronym
        && !listed("vague", &folded)
        && !folded.ends_with(" symptom")
        && !folded.ends_with("allergy")
}

/// How a term's name stands to the lexicon. The closer match gets to link a concept first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Name,
    Synonym,
    None,
}

/// Links the lexicon's concepts to terms, and adds the other terms to it.
pub(super) fn learn(mut terms: Vec<Term>, lexicon: &mut Lexicon) {
    terms.sort_by_cached_key(|term| {
        let closeness = match lexicon.find(&term.name) {
            Some(id) if lexicon[id].name == fold(&term.name) => Match::Name,
            Some(_) => Match::Synonym,
            None => Match::None,
        };
        (closeness, term.kind() != Kind::Symptom)
    });
    let mut concepts = HashMap::new();
    let mut added = Vec::new();
    for term in &terms {
        let id = match known_concept(term, lexicon) {
            Some(id) => id,
            None => {
                let id = lexicon.concept(&term.name, term.kind());
                added.push((id, term));
                id
            }
        };
        link(term, id, lexicon);
        concepts.insert(&term.id, id);
    }
    // Built-in concepts keep their parents, so that the rules do the same with any data.
    for (id, term) in added {
        let parents = term
            .parents
            .iter()
            .filter_map(|parent| concepts.get(parent));
        lexicon[id].parents = parents.copied().collect();
    }
}

/// The concept with the term's name, or else one of its kind, not yet linked, with a synonym's.
fn known_concept(term: &Term, lexicon: &Lexicon) -> Option<Id> {
    if let Some(id) = lexicon.find(&term.name) {
        return Some(id);
    }
    let mut by_synonym = term.synonyms.iter().filter_map(|word| lexicon.find(word));
    by_synonym.find(|&id| lexicon[id].kind == term.kind() && lexicon[id].ontology_id.is_none())
}

fn link(term: &Term, id: Id, lexicon: &mut Lexicon) {
    lexicon.add_word(&term.name, id);
    for synonym in &term.synonyms {
        lexicon.add_word(synonym, id);
    }
    let concept = &mut lexicon[id];
    let adds_cui = concept.kind == term.kind() && concept.cui.is_none() && term.cui.is_some();
    if concept.ontology_id.is_none() || adds_cui {
        concept.ontology_id = Some(term.id.clone());
        concept.cui = term.cui.clone();
    }
}
