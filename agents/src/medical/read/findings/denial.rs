//! Whether a message denies a finding.
//!
//! Ordinary terms have rules of their own, in `read/assertion.rs`. These are stricter on purpose, and
//! the two must not be merged: a finding that is wrongly taken as denied is a missed emergency, so a
//! doubtful one stands. Words of inability, such as "can't", deny nothing.

use std::ops::Range;

use super::parts::{Parts, hull, words};
use crate::medical::table::{is, pattern};

/// The parts that a cue may lie within and still be a cue.
const CUES: [&str; 3] = ["denial", "negation", "everyday"];

/// The most words in an item of a list.
const ITEM_WORDS: usize = 4;

/// The words of denial in a message, and how far each reaches.
pub(in crate::medical::read) struct Denials<'p> {
    parts: &'p Parts<'p>,
    /// For each byte of the message, whether what begins there is denied by an earlier cue.
    is_reached: Vec<bool>,
    cues: Vec<Range<usize>>,
}

impl<'p> Denials<'p> {
    pub(in crate::medical::read) fn find(parts: &'p Parts<'p>) -> Self {
        let mut is_reached = vec![false; parts.text.plain.len() + 1];
        let mut cues = Vec::new();
        for part in ["denial", "negation"] {
            for cue in parts.of(part) {
                if parts.is_in_a_phrase(cue, &CUES) || parts.is_in_a_term(cue) {
                    continue;
                }
                let end = match part {
                    "denial" => end_of_list(parts, cue),
                    _ => end_of_next_thing(parts, cue),
                };
                is_reached[cue.end..end.max(cue.end)].fill(true);
                cues.push(cue.clone());
            }
        }
        cues.sort_by_key(|cue| cue.start);
        Self {
            parts,
            is_reached,
            cues,
        }
    }

    /// Whether the one part at `place` is not denied.
    pub(super) fn is_stated(&self, place: &Range<usize>) -> bool {
        !self.deny(std::slice::from_ref(place))
    }

    /// `pieces` are the places of the parts that make up the finding.
    pub(super) fn deny(&self, pieces: &[Range<usize>]) -> bool {
        let Range { start, end } = hull(pieces);
        let first_inside = self.cues.partition_point(|cue| cue.start < start);
        let mut inside = self.cues[first_inside..]
            .iter()
            .take_while(|cue| cue.start < end);
        // "My chest doesn't hurt"
        let is_denied_inside =
            inside.any(|cue| !pieces.iter().any(|piece| piece.contains(&cue.start)));

        let plain = &self.parts.text.plain;
        let after = &plain[end..plain.floor_char_boundary(end + 240)];
        self.is_reached[start] || is_denied_inside || is("finding_denied_after", after)
    }
}

/// How far "not" or "never" reaches: over light words to the next thing, and on to its alternatives.
fn end_of_next_thing(parts: &Parts<'_>, cue: &Range<usize>) -> usize {
    let plain = &parts.text.plain;
    let sentence_end = parts.text.sentence(cue).end;
    let mut rest = words(plain, cue.end..sentence_end);
    let Some(thing) = rest.find(|word| !parts.covers("light", word)) else {
        return cue.end;
    };
    if plain[cue.end..thing.start].contains(',') {
        return cue.end;
    }
    let turn = parts.within("turn", thing.end..sentence_end).first();
    let limit = turn.map_or(sentence_end, |turn| turn.start);
    match parts.within("alternative", thing.end..limit).last() {
        Some(alternative) => end_of_item(parts, alternative.end, limit),
        None => thing.start + 1,
    }
}

/// How far "no" or "denies" reaches: down the list that follows it, over commas and line breaks.
fn end_of_list(parts: &Parts<'_>, cue: &Range<usize>) -> usize {
    let plain = &parts.text.plain;
    let after = &plain[cue.end..plain.floor_char_boundary(cue.end + 600)];
    if let Some(lines) = pattern("lines_of_a_list")
        .captures(after)
        .and_then(|found| found.name("items"))
    {
        let items = cue.end + lines.start()..cue.end + lines.end();
        return first_turn(parts, items);
    }
    if after.starts_with(',') {
        return cue.end;
    }
    let sentence = pattern("rest_of_a_list")
        .find(after)
        .map_or(0, |rest| rest.end());
    let limit = first_turn(parts, cue.end..cue.end + sentence);
    if let Some(alternative) = parts.within("alternative", cue.end..limit).last() {
        return end_of_item(parts, alternative.end, limit);
    }
    // "No fever, chest pain" may be a list or two statements. Three items, or a clinician's "denies", make it a list.
    let items = &plain[cue.end..limit];
    let is_a_list = items.matches(',').count() >= 2 && !items.contains(" and ");
    if is_a_list || plain[cue.clone()].starts_with("den") {
        return limit;
    }
    end_of_item(parts, cue.end, limit)
}

fn first_turn(parts: &Parts<'_>, area: Range<usize>) -> usize {
    // "No pain in my chest" goes on past "my".
    let is_a_turn = |turn: &&Range<usize>| {
        !is(
            "ends_in_a_preposition",
            &parts.text.plain[area.start..turn.start],
        )
    };
    let turn = parts.within("turn", area.clone()).iter().find(is_a_turn);
    turn.map_or(area.end, |turn| turn.start)
}

fn end_of_item(parts: &Parts<'_>, start: usize, limit: usize) -> usize {
    let plain = &parts.text.plain;
    let item = &plain[start..limit.max(start)];
    let end = start
        + pattern("item_end")
            .find(item)
            .map_or(item.len(), |end| end.start());
    let last_word = words(plain, start..end).take(ITEM_WORDS).last();
    last_word.map_or(end, |word| word.end)
}
