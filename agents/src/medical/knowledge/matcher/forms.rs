//! Derives the adjectives, participles and nouns of the English words for symptoms.

use std::collections::BTreeMap;

use super::{Id, Lexicon};
use crate::medical::Kind;

/// An ending, and the ending of a related form.
const DERIVATIONS: [(&str, &str); 14] = [
    ("iness", "y"),     // drowsiness, drowsy
    ("ness", ""),       // listlessness, listless
    ("bility", "ble"),  // irritability, irritable
    ("ivity", "ive"),   // hyperactivity, hyperactive
    ("ation", "ated"),  // dehydration, dehydrated
    ("ation", "ating"), // hallucination, hallucinating
    ("ssion", "ssive"), // aggression, aggressive
    ("stion", "sted"),  // exhaustion, exhausted
    ("ing", "ed"),      // wheezing, wheezed
    ("gy", "gic"),      // lethargy, lethargic
    ("nia", "nic"),     // mania, manic
    ("oia", "oid"),     // paranoia, paranoid
    ("gue", "gued"),    // fatigue, fatigued
    ("ence", "ent"),    // somnolence, somnolent
];

/// The forms that the lexicon lacks, each with its symptom. Some are no real words, which is harmless.
pub(super) fn of_symptoms(lexicon: &Lexicon) -> BTreeMap<String, Id> {
    let mut forms = BTreeMap::new();
    for (word, id) in lexicon.words() {
        if lexicon[id].kind != Kind::Symptom || word.contains(' ') {
            continue;
        }
        for (ending, other_ending) in DERIVATIONS {
            let Some(stem) = word.strip_suffix(ending) else {
                continue;
            };
            let form = format!("{stem}{other_ending}");
            if form.len() > 3 && lexicon.find(&form).is_none() {
                // The lexicon's words come in no fixed order, so a shared form goes to the lower id.
                let owner = forms.entry(form).or_insert(id);
                *owner = id.min(*owner);
            }
        }
    }
    forms
}
