//! Finds drugs that the lexicon does not settle: everyday words, misspellings and unknown names.

use std::ops::Range;

use super::claim::{Taken, span_of};
use super::{Span, Text, spelling, vocabulary};
use crate::medical::knowledge::{Id, Lexicon};
use crate::medical::table::{first_groups, is, listed, pattern};
use crate::medical::{Fact, Kind};

/// The most words of one message that are tried as misspelt drugs, and the most unknown drugs.
const MAX_WORDS: usize = 50;

/// From this many letters, a word that is near a drug's name is no accident, wherever it stands.
const DISTINCTIVE_LETTERS: usize = 8;

/// Whether a drug's name means the drug here. Short names and everyday words, such as the brands
/// Aim and Crest, need a sentence about taking something.
pub(super) fn is_meant(text: &Text, range: &Range<usize>) -> bool {
    let word = &text.plain[range.clone()];
    let singular = word.strip_suffix('s').unwrap_or(word);
    let is_short = word.is_ascii() && singular.len() <= 4;
    let is_doubtful = is_short || listed("everyday", word) || listed("everyday", singular);
    !is_doubtful || is_about_taking(text, range)
}

/// The habit that a substance stands for when it is not taken as a medicine.
pub(super) fn as_habit(lexicon: &Lexicon, text: &Text, range: &Range<usize>) -> Option<Id> {
    let habit = match &text.plain[range.clone()] {
        "caffeine" | "카페인" => "coffee",
        "nicotine" | "tobacco" => "smoking",
        _ => return None,
    };
    if is("taking", &text.plain[text.sentence(range)]) {
        return None;
    }
    lexicon.find(habit)
}

fn is_about_taking(text: &Text, range: &Range<usize>) -> bool {
    let sentence = &text.plain[text.sentence(range)];
    let is_alone = sentence.trim_matches([' ', '.', '\n']) == &text.plain[range.clone()];
    is_alone || is("taking", sentence)
}

/// Words that are near the name of exactly one drug.
pub(super) fn misspelt(lexicon: &Lexicon, text: &Text, taken: &mut Taken) -> Vec<Span> {
    let words: Vec<_> = pattern("spelt_word")
        .find_iter(&text.plain)
        .filter(|word| taken.is_free(&word.range()) && can_be_drug(text, &word.range()))
        .take(MAX_WORDS)
        .collect();
    let mut spans = Vec::new();
    for word in words {
        let guess = if word.as_str().is_ascii() {
            spelling::nearest_english(lexicon, word.as_str()).map(|id| (word.range(), id))
        } else {
            guess_korean(lexicon, text, word.range())
        };
        if let Some((range, id)) = guess {
            taken.take(&range);
            let mut span = span_of(lexicon, text, range, id);
            span.is_guess = true;
            spans.push(span);
        }
    }
    spans
}

/// Whether a word is no everyday one, and stands where a drug can.
fn can_be_drug(text: &Text, range: &Range<usize>) -> bool {
    let word = &text.plain[range.clone()];
    let is_distinctive = word.is_ascii() && word.len() >= DISTINCTIVE_LETTERS;
    let is_in_place = is_distinctive
        || is_about_taking(text, range)
        || is("drug_topic", &text.plain[text.sentence(range)]);
    is_in_place && !(word.is_ascii() && is_everyday(word))
}

fn is_everyday(word: &str) -> bool {
    listed("not_drugs", word) || is("not_a_name", word) || vocabulary::is_common(word)
}

/// A Korean name has its particle attached, so each way to split the word is tried, longest first.
fn guess_korean(lexicon: &Lexicon, text: &Text, word: Range<usize>) -> Option<(Range<usize>, Id)> {
    for end in word.clone().rev().map(|last_byte| last_byte + 1) {
        let Some(name) = text.plain.get(word.start..end) else {
            continue;
        };
        if !is("name_end_ko", &text.plain[end..word.end]) || is_everyday(name) {
            continue;
        }
        // Three syllables are near many ordinary words, so these must be said to be taken.
        if name.chars().count() == 3 && !is("drug_after_ko", &text.plain[end..]) {
            continue;
        }
        if let Some(id) = spelling::nearest_korean(lexicon, name) {
            return Some((word.start..end, id));
        }
    }
    None
}

/// Words that are used as drugs and that nothing matched. They are kept, to be named as unchecked.
pub(super) fn unknown(text: &Text, taken: &mut Taken) -> Vec<Span> {
    let mut spans = Vec::new();
    for (cue, word) in first_groups("unknown_drug", &text.plain).take(MAX_WORDS) {
        let name = word.as_str();
        if !taken.is_free(&word.range()) || listed("not_drugs", name) || is("not_a_name", name) {
            continue;
        }
        // People also take notes and are on holiday, but only a drug has a dose.
        let is_weak_cue = !matches!(cue, "called" | "dosed");
        if is_weak_cue && vocabulary::is_common(name) && !listed("remedies", name) {
            continue;
        }
        taken.take(&word.range());
        spans.push(Span::new(word.range(), Fact::new(Kind::Medication, name)));
    }
    spans
}
