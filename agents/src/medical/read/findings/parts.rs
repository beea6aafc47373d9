//! The parts that a message has, and how far apart they stand.

use std::collections::HashMap;
use std::ops::Range;

use super::vocabulary::{self, Places};
use crate::assistants::text::is_hangul;
use crate::medical::knowledge::Lexicon;
use crate::medical::read::{Span, Text};
use crate::medical::table::pattern;
use crate::medical::{Kind, Status};

/// The least number of pills that `$count` stands for.
const MANY_PILLS: u32 = 8;

/// The most bytes of an entry in a message, with the words that may be skipped inside it.
const LONGEST_ENTRY: usize = 100;

/// A message with the places of its parts: the triage tables' words, and the lexicon's terms.
pub(in crate::medical::read) struct Parts<'t> {
    pub text: &'t Text,
    words: Places,
    /// By the name that follows `$` in `findings.tsv`.
    terms: HashMap<String, Vec<Range<usize>>>,
}

impl<'t> Parts<'t> {
    pub(in crate::medical::read) fn find(
        lexicon: &Lexicon,
        text: &'t Text,
        spans: &[Span],
    ) -> Self {
        let words = find_words(text, spans);
        let mut terms = terms_of(lexicon, spans);
        for number in large_pill_counts(text) {
            terms.entry("count".into()).or_default().push(number);
        }
        Self { text, words, terms }
    }

    /// The places of a part, in order.
    pub(in crate::medical::read) fn of(&self, part: &str) -> &[Range<usize>] {
        let places = match part.strip_prefix('$') {
            Some(term) => self.terms.get(term),
            None => self.words.get(part),
        };
        places.map_or(&[], Vec::as_slice)
    }

    /// The places of a part that begin in `area`.
    pub(in crate::medical::read) fn within(
        &self,
        part: &str,
        area: Range<usize>,
    ) -> &[Range<usize>] {
        let places = self.of(part);
        let first = places.partition_point(|place| place.start < area.start);
        let end = places.partition_point(|place| place.start < area.end);
        &places[first..end.max(first)]
    }

    pub(in crate::medical::read) fn has(&self, part: &str, area: Range<usize>) -> bool {
        !self.within(part, area).is_empty()
    }

    /// Whether `place` is a piece of a longer entry, as "no" is of "no pulse".
    pub(super) fn is_in_a_phrase(&self, place: &Range<usize>, ignoring: &[&str]) -> bool {
        let mut parts = self
            .words
            .iter()
            .filter(|(part, _)| !ignoring.contains(part));
        parts.any(|(_, places)| is_within(place, places))
    }

    /// Whether `place` is a piece of one of the lexicon's terms, as "no" is of "no appetite".
    pub(super) fn is_in_a_term(&self, place: &Range<usize>) -> bool {
        self.terms.values().any(|places| is_within(place, places))
    }

    /// The number of whole words in `gap`, which lies between two parts.
    pub(super) fn words_in(&self, gap: Range<usize>) -> usize {
        let gap = &self.text.plain[gap];
        let spaced = gap.matches([' ', '\n']).count().saturating_sub(1);
        let unspaced = gap.chars().filter(|&letter| is_hangul(letter)).count() / 5;
        spaced.max(unspaced)
    }

    /// Whether each word of `area` is one of the part's.
    pub(super) fn is_only(&self, part: &str, area: Range<usize>) -> bool {
        words(&self.text.plain, area).all(|word| self.covers(part, &word))
    }

    /// Whether one of the part's entries takes in the first letter of `word`.
    pub(in crate::medical::read) fn covers(&self, part: &str, word: &Range<usize>) -> bool {
        let near = self.within(
            part,
            word.start.saturating_sub(LONGEST_ENTRY)..word.start + 1,
        );
        near.iter().any(|place| place.contains(&word.start))
    }
}

/// The triage tables' words, without those that lie inside a word with another meaning.
fn find_words(text: &Text, spans: &[Span]) -> Places {
    let mut words = vocabulary::find(&text.plain);
    let mut other_meanings = words.remove("other_meaning").unwrap_or_default();
    // A Korean brand can hold another word, as 둘코락스 holds 락스.
    for span in spans {
        if span.fact.kind == Kind::Medication && !text.plain[span.range.clone()].contains(' ') {
            other_meanings.push(span.range.clone());
        }
    }
    other_meanings.sort_by_key(|range| range.start);
    for ranges in words.values_mut() {
        ranges.retain(|range| !is_within(range, &other_meanings));
    }
    words
}

/// The places of the spans that are present, each under its name and the names of all that it is a kind of.
fn terms_of(lexicon: &Lexicon, spans: &[Span]) -> HashMap<String, Vec<Range<usize>>> {
    let mut terms = HashMap::<String, Vec<_>>::new();
    for span in spans {
        let mut names = Vec::new();
        if span.fact.kind == Kind::Medication {
            names.push("drug".to_owned());
        }
        if span.fact.status == Status::Present {
            let lineage = lexicon.lineage(&span.fact.name);
            names.extend(lineage.iter().map(|&id| lexicon[id].name.replace(' ', "_")));
        }
        for name in names {
            terms.entry(name).or_default().push(span.range.clone());
        }
    }
    terms
}

/// The places of the numbers from `MANY_PILLS` up. One with a unit counts something else.
fn large_pill_counts(text: &Text) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    for found in pattern("number_of_pills").captures_iter(&text.plain) {
        if let Some(number) = found.name("n")
            && let Ok(count) = number.as_str().parse::<u32>()
            && count >= MANY_PILLS
            && found.name("unit").is_none()
        {
            places.push(number.range());
        }
    }
    places
}

/// Whether one of `places`, which are in order, holds `range` and is longer.
fn is_within(range: &Range<usize>, places: &[Range<usize>]) -> bool {
    let begun = &places[..places.partition_point(|place| place.start <= range.start)];
    begun
        .iter()
        .rev()
        .take_while(|place| place.start + LONGEST_ENTRY > range.start)
        .any(|place| place.end >= range.end && place.len() > range.len())
}

/// The words in an area of `text`.
pub(in crate::medical::read) fn words(
    text: &str,
    area: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    let found = pattern("any_word").find_iter(&text[area.clone()]);
    found.map(move |word| area.start + word.start()..area.start + word.end())
}

/// The range from the first of the pieces to the last.
pub(super) fn hull(pieces: &[Range<usize>]) -> Range<usize> {
    let start = pieces.iter().map(|piece| piece.start).min().unwrap_or(0);
    let end = pieces.iter().map(|piece| piece.end).max().unwrap_or(0);
    start..end
}
