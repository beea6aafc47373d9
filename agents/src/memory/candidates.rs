//! The lines that each tier offers for a context, with a score for each.
//!
//! Nothing here counts tokens. The module `context` chooses among these lines.

use std::collections::{BTreeMap, HashSet};

use super::budget::Tier;
use super::text::{sentences, terms};
use super::{Recollection, Transcript};

/// The conversation tier offers at most this many turns and this many facts, because counting the
/// tokens of every turn of a long conversation would be slow.
const MAX_CANDIDATES: usize = 96;

/// A line of a summary that shares this many terms with the question counts as a full match.
const TERMS_FOR_FULL_MATCH: f32 = 2.0;

/// A part of a context. The variants are in the order in which a context shows them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Summaries,
    Facts,
    Turns,
    Question,
}

/// A line that a context may have.
pub(super) struct Line<'a> {
    pub section: Section,
    /// Lines are shown in rising order of this number within their section.
    pub order: usize,
    /// The heading is shown once, above the first line that has it.
    pub heading: &'a str,
    pub text: String,
    /// How useful the line is beside the others of its tier, from 0 to 1.
    pub score: f32,
}

impl Line<'_> {
    fn fact(order: usize, text: &str, score: f32) -> Self {
        Self {
            section: Section::Facts,
            order,
            heading: "Facts",
            text: text.into(),
            score,
        }
    }

    /// Returns the tier whose share of the budget pays for the line.
    pub(super) fn tier(&self) -> Tier {
        match self.section {
            Section::Question => Tier::Working,
            Section::Facts | Section::Turns => Tier::Conversation,
            Section::Summaries => Tier::LongTerm,
        }
    }
}

/// Returns the pinned facts, which come before all other facts.
///
/// If the transcript and the store both have a fact, the store's text is used, because another
/// conversation may have changed it.
pub(super) fn pinned<'a>(transcript: &Transcript, recollection: &Recollection) -> Vec<Line<'a>> {
    let from_transcript = transcript.facts().map(|fact| fact.slot);
    let mut text_by_key = BTreeMap::new();
    for slot in from_transcript.chain(&recollection.facts) {
        if slot.pinned {
            text_by_key.insert(&slot.key, &slot.text);
        }
    }
    text_by_key
        .into_values()
        .map(|text| Line::fact(0, text, 1.0))
        .collect()
}

/// Returns the question, a line for each sentence.
///
/// No line has more characters than the working tier's `share` has tokens, so that the beginning of
/// a long question fits even if the rest does not.
pub(super) fn working<'a>(question: &str, share: usize) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    for (order, sentence) in sentences(question, share.max(1)).enumerate() {
        lines.push(Line {
            section: Section::Question,
            order,
            heading: "Now",
            text: sentence.into(),
            score: 1.0,
        });
    }
    lines
}

/// Returns the facts that are not pinned and the turns, as far as they are among the most relevant.
pub(super) fn conversation<'a>(question: &str, transcript: &'a Transcript) -> Vec<Line<'a>> {
    let relevance = transcript.relevance(question);
    let mut lines = relevant_facts(transcript, &relevance);
    lines.extend(relevant_turns(transcript, &relevance));
    lines
}

fn relevant_facts<'a>(transcript: &Transcript, relevance: &[f32]) -> Vec<Line<'a>> {
    let mut facts: Vec<_> = transcript
        .facts()
        .filter(|fact| !fact.slot.pinned && !fact.slot.text.is_empty())
        .collect();
    keep_best(&mut facts, |fact| relevance[fact.turn]);

    let mut lines = Vec::new();
    for fact in facts {
        // A fact says in a few tokens what its turn says in many, so it scores above that turn.
        let score = 0.5 + relevance[fact.turn] / 2.0;
        // The pinned facts have order 0.
        let order = fact.turn + 1;
        lines.push(Line::fact(order, &fact.slot.text, score));
    }
    lines
}

fn relevant_turns<'a>(transcript: &'a Transcript, relevance: &[f32]) -> Vec<Line<'a>> {
    let turns = transcript.turns();
    let mut positions: Vec<usize> = (0..turns.len())
        .filter(|&position| !turns[position].text.is_empty())
        .collect();
    keep_best(&mut positions, |&position| relevance[position]);

    let mut lines = Vec::new();
    for position in positions {
        let turn = &turns[position];
        let heading = if turn.date.is_empty() {
            "Conversation"
        } else {
            &turn.date
        };
        lines.push(Line {
            section: Section::Turns,
            order: position,
            heading,
            text: format!("{}: {}", turn.speaker, turn.text),
            score: relevance[position],
        });
    }
    lines
}

/// Keeps the `MAX_CANDIDATES` items with the highest scores, in no particular order.
fn keep_best<T>(items: &mut Vec<T>, score: impl Fn(&T) -> f32) {
    if items.len() > MAX_CANDIDATES {
        items.select_nth_unstable_by(MAX_CANDIDATES, |a, b| score(b).total_cmp(&score(a)));
        items.truncate(MAX_CANDIDATES);
    }
}

/// Returns the lines of the summaries of the user's other conversations.
///
/// Half of a line's score is for how recent its conversation is, and half is for the terms that it
/// shares with the question.
pub(super) fn long_term<'a>(question: &str, recollection: &Recollection) -> Vec<Line<'a>> {
    let question_terms: HashSet<String> = terms(question).into_iter().collect();
    let mut lines = Vec::new();
    for (newer_summaries, summary) in recollection.summaries.iter().enumerate() {
        let recency_score = 0.5 / (newer_summaries + 1) as f32;
        for text in summary.lines() {
            let shared_terms = terms(text)
                .iter()
                .filter(|term| question_terms.contains(*term))
                .count();
            let match_score = 0.5 * (shared_terms as f32 / TERMS_FOR_FULL_MATCH).min(1.0);
            lines.push(Line {
                section: Section::Summaries,
                order: lines.len(),
                heading: "Earlier conversations",
                text: text.into(),
                score: recency_score + match_score,
            });
        }
    }
    lines
}
