//! Finds names of one or more words in a text.

use std::ops::Range;

use crate::assistants::text::is_hangul;

/// The most words in a name.
const MAX_WORDS: usize = 5;

/// A name in a text, and what it stands for.
pub(super) struct Mention<T> {
    pub range: Range<usize>,
    pub meaning: T,
}

/// The longest names that `look_up` knows in a text in lower case, from left to right.
///
/// An English name may be plural. A Korean one is looked up without its spaces, and may have
/// particles after it.
pub(super) fn find<T>(text: &str, look_up: impl Fn(&str) -> Option<T>) -> Vec<Mention<T>> {
    let words = word_ranges(text);
    let mut mentions = Vec::new();
    let mut next = 0;
    while next < words.len() {
        let longest = MAX_WORDS.min(words.len() - next);
        let mut length = 1;
        for count in (1..=longest).rev() {
            if let Some(mention) = name_in(text, &words[next..next + count], &look_up) {
                mentions.push(mention);
                length = count;
                break;
            }
        }
        next += length;
    }
    mentions
}

fn word_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for (at, separator) in text.match_indices(|letter: char| !letter.is_alphanumeric()) {
        ranges.push(start..at);
        start = at + separator.len();
    }
    ranges.push(start..text.len());
    ranges.retain(|range| !range.is_empty());
    ranges
}

/// The name that takes up all of these words, but for an ending of the last.
fn name_in<T>(
    text: &str,
    words: &[Range<usize>],
    look_up: &impl Fn(&str) -> Option<T>,
) -> Option<Mention<T>> {
    let last = words.last()?;
    let mut range = words[0].start..last.end;
    let whole = &text[range.clone()];
    if whole.contains([',', ';', '(', ')', '/']) {
        return None;
    }
    let parts: Vec<_> = words.iter().map(|word| &text[word.clone()]).collect();
    if !whole.contains(is_hangul) {
        let name = parts.join(" ");
        let meaning = look_up(&name).or_else(|| look_up(name.strip_suffix('s')?))?;
        return Some(Mention { range, meaning });
    }
    let mut name = parts.concat();
    // One syllable is part of too many other words.
    while range.end > last.start && name.chars().count() >= 2 {
        if let Some(meaning) = look_up(&name) {
            return Some(Mention { range, meaning });
        }
        let ending = name.pop().filter(|&letter| is_hangul(letter))?;
        range.end -= ending.len_utf8();
    }
    None
}

/// The word that follows `end`, if only a space or a hyphen stands between.
pub(super) fn next_word(text: &str, end: usize) -> &str {
    let rest = text[end..].trim_start_matches([' ', '-']);
    rest.split(|letter: char| !letter.is_alphanumeric())
        .next()
        .unwrap_or_default()
}
