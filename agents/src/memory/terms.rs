//! The words by which texts are matched.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("stop_words.txt").split_whitespace().collect());

/// Hangul and CJK, where particles join their word or words have no spaces between them.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
}

/// English stems, and pairs of letters in scripts that a stemmer cannot handle.
pub(crate) fn terms(text: &str) -> Vec<String> {
    let (stemmer, mut terms) = (Stemmer::create(Algorithm::English), Vec::new());
    for word in text
        .to_lowercase()
        .split(|letter: char| !letter.is_alphanumeric())
    {
        if word.contains(is_unspaced) {
            let letters: Vec<_> = word.chars().collect();
            terms.extend(letters.windows(letters.len().min(2)).map(String::from_iter));
        } else if !word.is_empty() && !STOP_WORDS.contains(word) {
            terms.push(stemmer.stem(word).into_owned());
        }
    }
    terms
}
