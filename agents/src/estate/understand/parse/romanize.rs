//! The Revised Romanization of place names, so that English messages find them.

use super::spelling::decompose;

const INITIALS: [&str; 19] = [
    "g", "kk", "n", "d", "tt", "r", "m", "b", "pp", "s", "ss", "", "j", "jj", "ch", "k", "t", "p",
    "h",
];
const VOWELS: [&str; 21] = [
    "a", "ae", "ya", "yae", "eo", "e", "yeo", "ye", "o", "wa", "wae", "oe", "yo", "u", "wo", "we",
    "wi", "yu", "eu", "ui", "i",
];
const FINALS: [&str; 28] = [
    "", "k", "k", "k", "n", "n", "n", "t", "l", "k", "m", "l", "l", "l", "p", "l", "m", "p", "p",
    "t", "t", "ng", "t", "t", "k", "t", "p", "t",
];

/// `None` unless the name is all Hangul.
pub(super) fn romanize(name: &str) -> Option<String> {
    let mut text = String::new();
    let mut last = "";
    for syllable in name.chars() {
        let [initial, vowel, ending] = decompose(syllable)?.map(|index| index as usize);
        // Neighbouring consonants change each other: 종로 is Jongno, and 신림 is Sillim.
        text += &match (last, INITIALS[initial]) {
            ("n" | "l", "r") | ("l", "n") => "ll".into(),
            ("ng" | "m", "r") => format!("{last}n"),
            ("k", "r" | "n") => "ngn".into(),
            ("p", "r" | "n") => "mn".into(),
            ("k", "m") => "ngm".into(),
            ("k", "") => "g".into(),
            ("l", "") => "r".into(),
            ("p", "") => "b".into(),
            (last, initial) => format!("{last}{initial}"),
        };
        text += VOWELS[vowel];
        last = FINALS[ending];
    }
    Some(text + last)
}
