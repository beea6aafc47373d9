//! The Revised Romanization of place names, so that English messages find them.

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
    let (mut text, mut last) = (String::new(), "");
    for syllable in name.chars() {
        let code = (syllable as usize)
            .checked_sub('가' as usize)
            .filter(|code| *code < 19 * 21 * 28)?;
        // Neighbouring consonants change each other: 종로 is Jongno, and 신림 is Sillim.
        text += &match (last, INITIALS[code / (21 * 28)]) {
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
        text += VOWELS[code / 28 % 21];
        last = FINALS[code % 28];
    }
    Some(text + last)
}
