//! The plain form of a message, in which every reader matches its words.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

/// The letters of `text` in lower case and without compatibility characters (`㎡` is `m2`), each with
/// the bytes that it comes from. Invisible marks are left out.
pub(in crate::estate) fn folded_letters(text: &str) -> Vec<(char, Range<usize>)> {
    let mut folded = Vec::with_capacity(text.len());
    let mut letters = text.char_indices().peekable();
    while let Some((start, first)) = letters.next() {
        let mut end = start + first.len_utf8();
        // macOS may hand over a syllable as its separate letters.
        while let Some((_, next)) = letters.next_if(|(_, next)| is_vowel_or_final(*next)) {
            end += next.len_utf8();
        }
        for letter in text[start..end].nfkc().flat_map(char::to_lowercase) {
            if !matches!(letter, '\u{200b}'..='\u{200f}' | '\u{feff}') {
                folded.push((letter, start..end));
            }
        }
    }
    folded
}

fn is_vowel_or_final(letter: char) -> bool {
    ('\u{1160}'..='\u{11ff}').contains(&letter)
}
