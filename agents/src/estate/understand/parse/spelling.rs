//! How far two spellings are apart, in the letters that a keyboard has.

use unicode_normalization::UnicodeNormalization;

use crate::assistants::text::{is_hangul, table};

const VOWELS: u32 = 21;
const FINALS: u32 = 28;

/// A Hangul syllable's initial consonant, vowel and final consonant (0 for none).
pub(super) fn decompose(syllable: char) -> Option<[u32; 3]> {
    let code = is_hangul(syllable).then(|| syllable as u32 - '가' as u32)?;
    Some([
        code / (VOWELS * FINALS),
        code / FINALS % VOWELS,
        code % FINALS,
    ])
}

pub(super) fn compose([initial, vowel, ending]: [u32; 3]) -> char {
    let code = '가' as u32 + (initial * VOWELS + vowel) * FINALS + ending;
    char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// How many letters have to change to make one word of the other. A syllable has up to three.
pub(super) fn distance(first: &str, second: &str) -> usize {
    let [first, second] = [first, second].map(|word| word.nfd().collect::<String>());
    strsim::osa_distance(&first, &second)
}

/// The class of the word of `spellings.tsv` that `text` begins with but for one slip, and its length.
pub(super) fn misspelt_word(text: &str) -> Option<(&'static str, usize)> {
    let mut best = None;
    for cells in table(include_str!("spellings.tsv")) {
        for right in cells[1]
            .split(' ')
            .filter(|right| right.is_ascii() == text.is_ascii())
        {
            let typed = if text.is_ascii() {
                Some(text)
            } else {
                text.get(..right.len())
            };
            let Some(typed) = typed else { continue };
            if is_slip(typed, right) && best.is_none_or(|(_, length)| length < typed.len()) {
                best = Some((cells[0], typed.len()));
            }
        }
    }
    best
}

fn is_slip(typed: &str, right: &str) -> bool {
    // With two syllables, another first consonant mostly makes another word.
    let initials = |word: &str| {
        word.chars()
            .filter_map(decompose)
            .map(|[initial, ..]| initial)
            .collect::<Vec<_>>()
    };
    let is_short = right.chars().count() == 2;
    distance(typed, right) == 1 && (!is_short || initials(typed) == initials(right))
}

/// Evens out the ways in which one Korean name is written in Latin letters.
pub(super) fn sound(latin: &str) -> String {
    let mut sound: String = latin.chars().filter(char::is_ascii_alphanumeric).collect();
    let alike = [
        ("xi", "jai"),
        ("ci", "si"),
        ("ce", "se"),
        ("ty", "ti"),
        ("rk", "k"),
        ("eu", ""),
        ("ae", "e"),
        ("eo", "o"),
        ("oo", "u"),
        ("r", "l"),
        ("ll", "l"),
        ("f", "p"),
        ("v", "b"),
        ("z", "ch"),
    ];
    for (written, heard) in alike {
        sound = sound.replace(written, heard);
    }
    sound
}
