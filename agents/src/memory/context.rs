//! Choosing what a prompt gets of the three tiers.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::summary::sentences;
use super::terms::terms;
use super::{Memory, Recollection, Transcript};

/// Only this many of the best turns and facts are tried for size.
const CANDIDATES: usize = 96;

/// Few tokens are longer, so text beyond this many bytes a token is not worth counting.
const BYTES_PER_TOKEN: usize = 12;

/// The tokens that a context may take, by tier. A tier's unused share goes to the others.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Budget {
    pub(super) tokens: [usize; 3],
    weights: [f32; 3],
}

impl Budget {
    /// The tokens of each tier; by default 150, 350 and 200.
    pub fn new(working: usize, conversation: usize, long_term: usize) -> Self {
        Self {
            tokens: [working, conversation, long_term],
            weights: [0.5, 0.35, 0.15],
        }
    }

    /// Their weights in the ranking for what is unused; by default 0.5, 0.35 and 0.15.
    pub fn weights(self, working: f32, conversation: f32, long_term: f32) -> Self {
        Self {
            weights: [working, conversation, long_term],
            ..self
        }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(150, 350, 200)
    }
}

/// A context for a prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recalled {
    /// Earlier conversations, facts, turns and the present message, a line each.
    pub text: String,
    /// Its size. Only pinned facts can take it past the budget.
    pub tokens: usize,
}

/// In the order in which a context shows them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Earlier,
    Facts,
    Turns,
    Now,
}

impl Section {
    fn tier(self) -> usize {
        match self {
            Self::Now => 0,
            Self::Facts | Self::Turns => 1,
            Self::Earlier => 2,
        }
    }
}

struct Line<'a> {
    section: Section,
    order: usize,
    /// Shown once above the lines that share it.
    heading: &'a str,
    text: String,
    /// From 0 to 1 within its tier.
    score: f32,
}

impl Memory {
    /// The context for `question`: the pinned facts, and whatever else is most relevant and fits.
    pub fn context(
        &self,
        question: &str,
        transcript: &Transcript,
        earlier: &Recollection,
    ) -> Recalled {
        let Budget {
            tokens: mut shares,
            weights,
        } = self.budget;
        let mut left: usize = shares.iter().sum();
        let question = &question[..question.floor_char_boundary(left * BYTES_PER_TOKEN)];
        let mut chosen = pinned(transcript, earlier);
        let mut headings = HashSet::new();
        for line in &chosen {
            left = left.saturating_sub(self.cost(line, &headings));
            headings.insert(line.heading);
        }
        let mut lines = working(question, shares[0]);
        lines.extend(conversation(question, transcript));
        lines.extend(long_term(question, earlier));
        let rank = |line: &Line<'_>| weights[line.section.tier()] * line.score;
        lines.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        // First each tier within its share, then all of them for what is left.
        for within_share in [true, false] {
            let mut rest = Vec::new();
            for line in lines {
                let share = &mut shares[line.section.tier()];
                let room = if within_share { left.min(*share) } else { left };
                let may_fit = line.text.len() <= room * BYTES_PER_TOKEN;
                match may_fit
                    .then(|| self.cost(&line, &headings))
                    .filter(|cost| *cost <= room)
                {
                    Some(cost) => {
                        (left, *share) = (left - cost, share.saturating_sub(cost));
                        headings.insert(line.heading);
                        chosen.push(line);
                    }
                    None => rest.push(line),
                }
            }
            lines = rest;
        }
        let text = render(chosen);
        Recalled {
            tokens: self.count(&text),
            text,
        }
    }

    fn cost(&self, line: &Line<'_>, headings: &HashSet<&str>) -> usize {
        let heading = if headings.contains(line.heading) {
            String::new()
        } else {
            format!("[{}]\n", line.heading)
        };
        self.count(&format!("{heading}{}\n", line.text))
    }
}

fn fact<'a>(order: usize, text: &str, score: f32) -> Line<'a> {
    Line {
        section: Section::Facts,
        order,
        heading: "Facts",
        text: text.into(),
        score,
    }
}

/// The store has the latest word on a fact, since another conversation may have changed it.
fn pinned<'a>(transcript: &Transcript, earlier: &Recollection) -> Vec<Line<'a>> {
    let slots = transcript
        .facts()
        .map(|(_, slot)| slot)
        .chain(&earlier.facts);
    let latest: BTreeMap<_, _> = slots
        .filter(|slot| slot.pinned)
        .map(|slot| (&slot.key, &slot.text))
        .collect();
    latest
        .into_values()
        .map(|text| fact(0, text, 1.0))
        .collect()
}

/// A long message is cut into pieces, so that its beginning fits whatever happens.
fn working<'a>(question: &str, share: usize) -> Vec<Line<'a>> {
    let pieces = sentences(question, share.max(1)).enumerate();
    let line = |(order, text): (usize, &str)| Line {
        section: Section::Now,
        order,
        heading: "Now",
        text: text.into(),
        score: 1.0,
    };
    pieces.map(line).collect()
}

fn conversation<'a>(question: &str, transcript: &'a Transcript) -> Vec<Line<'a>> {
    let relevance = transcript.tree().relevance(question);
    let top = relevance.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let score = |turn: usize| relevance[turn] / top;
    let facts = transcript
        .facts()
        .filter(|(_, slot)| !slot.pinned && !slot.text.is_empty());
    // A fact says in a few tokens what its turn says in many, so it goes first.
    let facts = best(
        facts
            .map(|(turn, slot)| (score(turn), (turn, slot)))
            .collect(),
    )
    .map(|(score, (turn, slot))| fact(turn + 1, &slot.text, 0.5 + score / 2.0));
    let said = (0..relevance.len()).filter(|&turn| !transcript.turns()[turn].text.is_empty());
    let turns = best(said.map(|turn| (score(turn), turn)).collect()).map(|(score, order)| {
        let turn = &transcript.turns()[order];
        let heading = if turn.date.is_empty() {
            "Conversation"
        } else {
            &turn.date
        };
        Line {
            section: Section::Turns,
            order,
            heading,
            text: format!("{}: {}", turn.speaker, turn.text),
            score,
        }
    });
    facts.chain(turns).collect()
}

fn best<T>(mut all: Vec<(f32, T)>) -> impl Iterator<Item = (f32, T)> {
    if all.len() > CANDIDATES {
        all.select_nth_unstable_by(CANDIDATES, |a, b| b.0.total_cmp(&a.0));
    }
    all.into_iter().take(CANDIDATES)
}

/// The newest conversation gets the most room, unless an older line matches the question.
fn long_term<'a>(question: &str, earlier: &Recollection) -> Vec<Line<'a>> {
    let wanted: HashSet<_> = terms(question).into_iter().collect();
    let aged = (1..)
        .zip(&earlier.summaries)
        .flat_map(|(age, summary)| summary.lines().map(move |line| (age, line)));
    let line = |(order, (age, text)): (usize, (u16, &str))| {
        let shared = terms(text)
            .iter()
            .filter(|term| wanted.contains(*term))
            .count();
        let score = 0.5 / f32::from(age) + 0.5 * (shared as f32 / 2.0).min(1.0);
        Line {
            section: Section::Earlier,
            order,
            heading: "Earlier conversations",
            text: text.into(),
            score,
        }
    };
    aged.enumerate().map(line).collect()
}

fn render(mut lines: Vec<Line<'_>>) -> String {
    lines.sort_by_key(|line| (line.section, line.order));
    let (mut text, mut shown) = (String::new(), HashSet::new());
    for line in lines {
        if shown.insert(line.heading) {
            text.extend(["[", line.heading, "]\n"]);
        }
        text.extend([&line.text, "\n"]);
    }
    text
}
