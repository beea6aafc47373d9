//! Tells everyday English words from rare ones, such as the names of drugs.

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
///
/// The tokenizer that counts the context serves as the word list: only common words have a token
/// of their own.
pub(super) fn is_common(word: &str) -> bool {
    if !word.is_ascii() {
        return false;
    }
    let tokenizer = tiktoken_rs::cl100k_base_singleton();
    ENDINGS.iter().any(|(ending, replaced)| {
        word.strip_suffix(ending).is_some_and(|stem| {
            let base = format!(" {stem}{replaced}");
            tokenizer.encode_ordinary(&base).len() == 1
        })
    })
}
