//! The parts of a message that were not understood. Not finding a danger in them is no reassurance.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::findings::{Parts, words};
use crate::medical::table::{is, pattern};

/// The patterns that give a clause a meaning without naming anything.
const DETAILS: [&str; 13] = [
    "duration",
    "intensity",
    "pattern",
    "dose",
    "per_day",
    "emotion",
    "plain",
    "wants_recall",
    "it_stopped",
    "it_taken",
    "it_allergic",
    "last_visit",
    "next_visit",
];

/// How many parts a reply quotes, and how many letters of each.
const MAX_PARTS: usize = 3;
const MAX_LETTERS: usize = 80;

/// A clause that was not understood.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::medical) struct Unread {
    pub text: String,
    /// Whether it names a place on the body, or otherwise sounds like a complaint.
    pub is_a_complaint: bool,
}

/// What of a message has been given a meaning.
pub(super) struct Coverage<'p> {
    parts: &'p Parts<'p>,
    is_read: Vec<bool>,
}

impl<'p> Coverage<'p> {
    /// `read` are the places of the terms, readings and findings.
    pub(super) fn new(parts: &'p Parts<'p>, read: impl Iterator<Item = Range<usize>>) -> Self {
        let plain = &parts.text.plain;
        let mut is_read = vec![false; plain.len()];
        let details = DETAILS
            .iter()
            .flat_map(|name| pattern(name).find_iter(plain));
        for range in read.chain(details.map(|found| found.range())) {
            is_read[range].fill(true);
        }
        Self { parts, is_read }
    }

    /// Whether every word has a meaning or is an everyday one.
    pub(super) fn is_complete(&self) -> bool {
        self.unknown_words(0..self.is_read.len()).next().is_none()
    }

    /// `people` are the places of the words for people, which are known but say nothing by themselves.
    pub(super) fn unread(&self, people: &[Range<usize>]) -> Vec<Unread> {
        let text = self.parts.text;
        let mut all = Vec::new();
        for clause in clauses(&text.plain) {
            let mut sites = self.parts.within("body", clause.clone()).iter();
            let has_loose_site = sites.any(|site| !self.is_read[site.start]);
            let has_meaning = self.is_read[clause.clone()].contains(&true);
            let is_a_person = |word: &Range<usize>| {
                people
                    .iter()
                    .any(|place| place.start < word.end && word.start < place.end)
            };
            let has_unknown_word = self
                .unknown_words(clause.clone())
                .any(|word| !is_a_person(&word));
            let is_a_question = is("asks", &text.plain[text.sentence(&clause)]);
            if has_unknown_word && !has_meaning && (has_loose_site || !is_a_question) {
                let typed = text.typed(&clause).trim_matches([' ', ',', '.', '\n']);
                all.push(Unread {
                    text: typed.chars().take(MAX_LETTERS).collect(),
                    is_a_complaint: has_loose_site || is("complains", &text.plain[clause]),
                });
            }
        }
        all.sort_by_key(|unread| !unread.is_a_complaint);
        all.truncate(MAX_PARTS);
        all
    }

    fn unknown_words(&self, area: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        words(&self.parts.text.plain, area).filter(|word| {
            !self.is_read[word.clone()].contains(&true) && !self.parts.covers("everyday", word)
        })
    }
}

fn clauses(plain: &str) -> Vec<Range<usize>> {
    let mut clauses = Vec::new();
    let mut start = 0;
    for end in pattern("clause_break").find_iter(plain) {
        // A Korean ending belongs to its clause, and an English "and" to neither.
        let stop = if end.as_str().is_ascii() {
            end.start()
        } else {
            end.end()
        };
        clauses.push(start..stop);
        start = end.end();
    }
    clauses.push(start..plain.len());
    clauses
}
