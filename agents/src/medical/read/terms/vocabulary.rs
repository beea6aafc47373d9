//! Tells everyday English words from rare ones, such as the names of drugs.

use crate::medical::english_words::has_own_token;

/// Each ending that inflects a word, with what it may have replaced.
const ENDINGS: [(&str, &str); 9] = [
    ("", ""),
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ed", ""),
    ("ed", "e"),
    ("ing", ""),
    ("ing", "e"),
    ("ly", ""),
];

/// Whether a lower-case word, or the word that it is a form of, is common in English.
pub(super) fn is_common(word: &str) -> bool {
    if !word.is_ascii() {
        return false;
    }
    ENDINGS.iter().any(|(ending, replaced)| {
        let stem = word.strip_suffix(ending);
        stem.is_some_and(|stem| has_own_token(&format!("{stem}{replaced}")))
    })
}
