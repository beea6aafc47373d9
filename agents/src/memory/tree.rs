//! The hierarchical aggregate tree (HAT): turns, passages of turns, sittings, and a root.
//!
//! A parent holds the sum of its children's words, and the root the latest of each fact. A new turn
//! changes only the last node of each level.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Turn;
use super::terms::terms;
use crate::bm25::Index;

const PASSAGE: usize = 6;
const SITTING: usize = 60;

/// What a match counts toward a turn's relevance, beside 1 for its own words.
const ASKED_BY_TURN_BEFORE: f32 = 0.45;
const NEIGHBOURS: [(isize, f32); 4] = [(-2, 0.25), (-1, 0.15), (1, 0.2), (2, 0.2)];
const IN_PASSAGE: f32 = 0.35;
const IN_SITTING: f32 = 0.4;
const ON_DATE: f32 = 0.5;
const BY_SPEAKER: f32 = 0.4;
/// What counts whatever the question. People tell their news as a sitting opens.
const OPENING: f32 = 0.1;
const IMPORTANCE: f32 = 0.2;
const RECENCY: f32 = 0.05;

#[derive(Clone, Default)]
pub(super) struct Tree {
    leaves: Vec<Leaf>,
    vocabulary: HashMap<String, usize>,
    speakers: Vec<(String, Vec<String>)>,
    turns: Index,
    passages: Index,
    sittings: Index,
    dates: Index,
    /// Each key's latest slot: its turn, and its position there.
    pub facts: BTreeMap<String, (usize, usize)>,
}

#[derive(Clone, Copy)]
struct Leaf {
    passage: usize,
    sitting: usize,
    /// Its position in the sitting.
    position: usize,
    speaker: usize,
    asks: bool,
    importance: f32,
}

impl Tree {
    pub(super) fn add(&mut self, turn: &Turn, before: Option<&Turn>) {
        let same_sitting = |last: &&Leaf| {
            last.position + 1 < SITTING && before.is_some_and(|before| before.date == turn.date)
        };
        let (sitting, position) = match self.leaves.last().filter(same_sitting) {
            Some(last) => (last.sitting, last.position + 1),
            None => (self.sittings.len(), 0),
        };
        let passage = self.passages.len() - usize::from(position % PASSAGE > 0);
        let texts = std::iter::once(&turn.text).chain(turn.slots.iter().map(|slot| &slot.text));
        let words: Vec<_> = texts.flat_map(|text| self.learn(text)).collect();
        self.turns.add(self.leaves.len(), &words);
        self.passages.add(passage, &words);
        self.sittings.add(sitting, &words);
        if position == 0 {
            let date = self.learn(&turn.date);
            self.dates.add(sitting, &date);
        }
        for (at, slot) in turn.slots.iter().enumerate() {
            self.facts.insert(slot.key.clone(), (self.leaves.len(), at));
        }
        let speaker = self
            .speakers
            .iter()
            .position(|(name, _)| *name == turn.speaker)
            .unwrap_or_else(|| {
                self.speakers
                    .push((turn.speaker.clone(), terms(&turn.speaker)));
                self.speakers.len() - 1
            });
        let (asks, importance) = (turn.text.contains('?'), turn.importance);
        self.leaves.push(Leaf {
            passage,
            sitting,
            position,
            speaker,
            asks,
            importance,
        });
    }

    fn learn(&mut self, text: &str) -> Vec<usize> {
        let number = |term| {
            let next = self.vocabulary.len();
            *self.vocabulary.entry(term).or_insert(next)
        };
        terms(text).into_iter().map(number).collect()
    }

    /// Each turn's relevance to `question`.
    pub(super) fn relevance(&self, question: &str) -> Vec<f32> {
        let mut words: BTreeSet<_> = terms(question).into_iter().collect();
        let is_named = |(_, name): &(_, Vec<String>)| name.iter().any(|part| words.contains(part));
        let named: Vec<_> = self.speakers.iter().map(is_named).collect();
        // In a text, a name is mostly the other speaker's greeting.
        words.retain(|word| !self.speakers.iter().any(|(_, name)| name.contains(word)));
        let query = words
            .iter()
            .filter_map(|word| self.vocabulary.get(word).copied())
            .collect();
        let (own, dates) = (
            self.turns.scores(&query, 0.3),
            self.dates.scores(&query, 0.0),
        );
        let (passages, sittings) = (
            self.passages.scores(&query, 0.6),
            self.sittings.scores(&query, 0.6),
        );
        let score = |(at, leaf): (usize, &Leaf)| {
            let neighbour = |&(offset, weight): &(isize, f32)| {
                let other = at.checked_add_signed(offset)?;
                let near = self
                    .leaves
                    .get(other)
                    .filter(|near| near.sitting == leaf.sitting)?;
                Some(
                    own[other]
                        * if offset == -1 && near.asks {
                            ASKED_BY_TURN_BEFORE
                        } else {
                            weight
                        },
                )
            };
            own[at]
                + NEIGHBOURS.iter().filter_map(neighbour).sum::<f32>()
                + IN_PASSAGE * passages[leaf.passage]
                + IN_SITTING * sittings[leaf.sitting]
                + ON_DATE * dates[leaf.sitting]
                + BY_SPEAKER * f32::from(named[leaf.speaker])
                + OPENING * f32::from(leaf.position < 3)
                + IMPORTANCE * leaf.importance
                + RECENCY / (self.leaves.len() - at) as f32
        };
        self.leaves.iter().enumerate().map(score).collect()
    }
}
