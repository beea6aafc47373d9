//! Ontologies of symptoms and diseases, in the OBO flat format.

use std::collections::HashMap;

use stepgraph::NodeResult;

use super::{Lexicon, fold};
use crate::medical::Kind;
use crate::medical::table::listed;

#[derive(Default)]
pub(super) struct Term<'a> {
    id: &'a str,
    name: &'a str,
    synonyms: Vec<&'a str>,
    cui: Option<&'a str>,
    parents: Vec<&'a str>,
}

pub(super) fn terms(text: &str) -> NodeResult<Vec<Term<'_>>> {
    let mut terms = Vec::new();
    'stanzas: for stanza in text.split("[Term]").skip(1) {
        let lines = stanza
            .split(['\n', '\r'])
            .map(str::trim)
            .take_while(|line| !line.starts_with('['));
        let mut term = Term::default();
        for (tag, value) in lines.filter_map(|line| line.split_once(':')) {
            let (value, first_word) = (
                value.trim(),
                value.split_whitespace().next().unwrap_or_default(),
            );
            match tag {
                "id" => term.id = first_word,
                "name" => term.name = value,
                "synonym" if value.contains("\" EXACT") => {
                    term.synonyms.extend(value.split('"').nth(1))
                }
                "xref" => term.cui = term.cui.or(first_word.strip_prefix("UMLS_CUI:")),
                "is_a" => term.parents.push(first_word),
                "is_obsolete" if value == "true" => continue 'stanzas,
                _ => {}
            }
        }
        if term.id.is_empty() || term.name.is_empty() {
            return Err(format!("term {} lacks its id or its name", terms.len() + 1).into());
        }
        terms.push(term);
    }
    if terms.is_empty() {
        Err("has no [Term]".into())
    } else {
        Ok(terms)
    }
}

/// Headings, acronyms and allergies, which the rules read better than a list does.
fn is_usable(word: &str) -> bool {
    let is_acronym = word.len() <= 5 && !word.contains(char::is_lowercase);
    let folded = fold(word);
    !is_acronym
        && !listed("vague", &folded)
        && !folded.ends_with(" symptom")
        && !folded.ends_with("allergy")
}

/// Links the lexicon's concepts to terms, by name before synonym, and adds the other terms to it.
pub(super) fn learn(mut terms: Vec<Term<'_>>, lexicon: &mut Lexicon) {
    let kind = |term: &Term<'_>| {
        if term.id.starts_with("SYMP:") {
            Kind::Symptom
        } else {
            Kind::Condition
        }
    };
    terms.retain(|term| is_usable(term.name));
    let is_ours = |term: &Term<'_>| {
        lexicon
            .find(term.name)
            .map(|id| lexicon[id].name != fold(term.name))
    };
    terms.sort_by_cached_key(|term| {
        (
            is_ours(term).is_none(),
            is_ours(term),
            kind(term) != Kind::Symptom,
        )
    });
    let (mut ids, mut added) = (HashMap::new(), Vec::new());
    for term in &terms {
        let words = || {
            std::iter::once(term.name)
                .chain(term.synonyms.iter().copied())
                .filter(|word| is_usable(word))
        };
        let unlinked =
            |&id: &usize| lexicon[id].kind == kind(term) && lexicon[id].ontology_id.is_none();
        let known = lexicon
            .find(term.name)
            .or_else(|| words().filter_map(|word| lexicon.find(word)).find(unlinked));
        let id = known.unwrap_or_else(|| lexicon.concept(term.name, kind(term)));
        words().for_each(|word| lexicon.add_word(word, id));
        let concept = &mut lexicon[id];
        if concept.ontology_id.is_none()
            || (concept.kind == kind(term) && concept.cui.is_none() && term.cui.is_some())
        {
            (concept.ontology_id, concept.cui) = (Some(term.id.into()), term.cui.map(String::from));
        }
        ids.insert(term.id, id);
        added.extend(known.is_none().then_some((id, &term.parents)));
    }
    // Our own concepts keep their parents, so that the rules do the same with any data.
    for (id, parents) in added {
        lexicon[id].parents = parents
            .iter()
            .filter_map(|parent| ids.get(parent).copied())
            .collect();
    }
}
