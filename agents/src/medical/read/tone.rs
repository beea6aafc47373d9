//! What a message shows as a whole: its language, its tone and what it wants.

use super::{Reading, Text};
use crate::assistants::text::is_hangul;
use crate::medical::table::{group, is, pattern};

/// The patterns that tell what a message wants, and its tone.
const SIGNALS: [&str; 10] = [
    "question",
    "wants_plan",
    "wants_watch",
    "wants_change",
    "wants_cause",
    "wants_risk",
    "wants_recall",
    "technical",
    "plain",
    "formal",
];

/// A reading with only the message's language, tone and wishes.
pub(super) fn read(text: &Text) -> Reading {
    let first_group = |name| {
        let found = pattern(name).captures(&text.plain)?;
        group(pattern(name), &found).map(|(group, _)| group.replace('_', " "))
    };
    let has_hangul = text.plain.contains(is_hangul);
    let mut latin_words = text
        .plain
        .split(|letter: char| !letter.is_ascii_alphabetic());
    let has_english = latin_words.any(|word| word.len() > 3);
    let signals = SIGNALS.into_iter().filter(|name| is(name, &text.plain));
    Reading {
        signals: signals.map(String::from).collect(),
        emotion: first_group("emotion"),
        aspect: first_group("aspect"),
        korean: (has_hangul || has_english).then_some(has_hangul),
        ..Reading::default()
    }
}
