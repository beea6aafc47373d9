//! Splitting text into terms for matching, and into sentences for quoting.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// English words that are too common to say anything about a text.
static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("stop_words.txt").split_whitespace().collect());

const SENTENCE_ENDS: [&str; 4] = ["\n", ". ", "? ", "! "];

/// Returns the terms by which `text` is matched with other texts, in order and with repeats.
///
/// An English word gives its stem, unless it is a stop word. A word in Korean, Chinese or Japanese
/// gives each pair of adjacent letters, which needs no knowledge of the language's grammar.
pub(crate) fn terms(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let lowercase = text.to_lowercase();
    let mut terms = Vec::new();
    for word in lowercase.split(|letter: char| !letter.is_alphanumeric()) {
        if word.contains(is_cjk) {
            let letters: Vec<char> = word.chars().collect();
            // A word of one letter is its own term.
            let width = letters.len().min(2);
            terms.extend(letters.windows(width).map(String::from_iter));
        } else if !word.is_empty() && !STOP_WORDS.contains(word) {
            terms.push(stemmer.stem(word).into_owned());
        }
    }
    terms
}

/// Returns whether `letter` is kana, a Chinese character or Hangul. In these scripts, spaces do not
/// separate a word from its particles or from the next word.
fn is_cjk(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
}

/// Splits `text` into sentences. A sentence of more than `max_chars` characters is cut into pieces.
pub(super) fn sentences(text: &str, max_chars: usize) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let (sentence, after) = rest.split_at(first_sentence_end(rest, max_chars));
        rest = after.trim_start();
        let sentence = sentence.trim_end();
        if sentence.is_empty() {
            None
        } else {
            Some(sentence)
        }
    })
}

/// Returns the byte offset at which the first sentence of `text` ends. If that would be after more
/// than `max_chars` characters, it ends at the last space before them, or else in mid-word.
fn first_sentence_end(text: &str, max_chars: usize) -> usize {
    let limit = match text.char_indices().nth(max_chars) {
        Some((offset, _)) => offset,
        None => text.len(),
    };
    let head = &text[..limit];
    let first_mark = SENTENCE_ENDS.iter().filter_map(|end| head.find(end)).min();
    if let Some(mark) = first_mark {
        return mark + 1;
    }
    if limit < text.len()
        && let Some(space) = head.rfind(' ')
    {
        return space + 1;
    }
    limit
}
