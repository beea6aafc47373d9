//! The search index over a transcript, which is a hierarchical aggregate tree (HAT).
//!
//! The leaves are the turns. A *passage* is a few consecutive turns, and a *sitting* is a run of
//! passages with the same date. Each of these nodes holds the terms of all the turns below it, and
//! the root holds the latest slot of each key.
//!
//! The turn that answers a question often shares no word with it, while the turns around it do. So
//! a turn's relevance adds up the matches of the turn, its neighbours, its passage and its sitting.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Turn;
use super::text::terms;
use crate::bm25::{Index, scale_to_best};

const TURNS_PER_PASSAGE: usize = 6;

/// A sitting ends after this many turns, even if the date stays the same.
const MAX_TURNS_PER_SITTING: usize = 60;

// How much BM25 holds a document's length against it, at each level.
const TURN_LENGTH_PENALTY: f32 = 0.3;
const GROUP_LENGTH_PENALTY: f32 = 0.6;
const DATE_LENGTH_PENALTY: f32 = 0.0;

// The weights of the parts of a turn's relevance. A match of the turn's own terms has weight 1.

/// The weight of a match in a nearby turn of the same sitting, by that turn's offset.
const NEIGHBOUR_WEIGHTS: [(isize, f32); 4] = [(-2, 0.25), (-1, 0.15), (1, 0.2), (2, 0.2)];
/// The weight of a match in the previous turn, if that turn asks a question for this one to answer.
const PREVIOUS_QUESTION_WEIGHT: f32 = 0.45;
const PASSAGE_WEIGHT: f32 = 0.35;
const SITTING_WEIGHT: f32 = 0.4;
const DATE_WEIGHT: f32 = 0.5;
/// The bonus for a turn whose speaker the question names.
const SPEAKER_WEIGHT: f32 = 0.4;
/// The bonus for the first `OPENING_TURNS` of a sitting, in which people tend to tell their news.
const OPENING_WEIGHT: f32 = 0.1;
const OPENING_TURNS: usize = 3;
const IMPORTANCE_WEIGHT: f32 = 0.2;
/// The bonus for the last turn. The turn before it gets a half of this, the next a third, and so on.
const RECENCY_WEIGHT: f32 = 0.05;

/// The index over one transcript's turns.
///
/// The `Transcript` owns it and adds each turn to it, in order. It holds positions and term ids,
/// and no turn's text. A new turn changes only the last node of each level, so the cost of adding
/// one does not grow with the conversation.
#[derive(Clone, Default)]
pub(super) struct Tree {
    /// One leaf for each turn, at the same position as in the transcript.
    leaves: Vec<Leaf>,
    /// The id of each term, which all four indexes share.
    term_ids: HashMap<String, usize>,
    speakers: Vec<Speaker>,
    /// One document for each turn.
    turns: Index,
    /// One document for each passage.
    passages: Index,
    /// One document for each sitting.
    sittings: Index,
    /// One document for each sitting, with the terms of its date.
    dates: Index,
    latest_slots: BTreeMap<String, SlotPosition>,
}

/// Where a turn is in the tree, and what else its relevance depends on.
#[derive(Clone, Copy)]
struct Leaf {
    passage: usize,
    sitting: usize,
    position_in_sitting: usize,
    /// An index into `Tree::speakers`.
    speaker: usize,
    is_question: bool,
    importance: f32,
}

#[derive(Clone)]
struct Speaker {
    name: String,
    name_terms: Vec<String>,
}

/// Where a slot is in the transcript.
#[derive(Clone, Copy)]
pub(super) struct SlotPosition {
    pub turn: usize,
    /// The slot's position among the slots of that turn.
    pub slot: usize,
}

impl Tree {
    /// Adds the next turn. `previous` is the turn that was added before it, if there is one.
    pub(super) fn add(&mut self, turn: &Turn, previous: Option<&Turn>) {
        let position = self.leaves.len();
        let leaf = self.next_leaf(turn, previous);

        let mut term_ids = self.intern(&turn.text);
        for slot in &turn.slots {
            term_ids.extend(self.intern(&slot.text));
        }
        self.turns.add(position, &term_ids);
        self.passages.add(leaf.passage, &term_ids);
        self.sittings.add(leaf.sitting, &term_ids);
        if leaf.position_in_sitting == 0 {
            let date_ids = self.intern(&turn.date);
            self.dates.add(leaf.sitting, &date_ids);
        }

        for (index, slot) in turn.slots.iter().enumerate() {
            let slot_position = SlotPosition {
                turn: position,
                slot: index,
            };
            self.latest_slots.insert(slot.key.clone(), slot_position);
        }
        self.leaves.push(leaf);
    }

    /// Places the next turn in the last sitting and passage, or in new ones.
    fn next_leaf(&mut self, turn: &Turn, previous: Option<&Turn>) -> Leaf {
        let mut sitting = self.sittings.len();
        let mut position_in_sitting = 0;
        let has_same_date = previous.is_some_and(|previous| previous.date == turn.date);
        if let Some(last) = self.leaves.last()
            && has_same_date
            && last.position_in_sitting + 1 < MAX_TURNS_PER_SITTING
        {
            sitting = last.sitting;
            position_in_sitting = last.position_in_sitting + 1;
        }
        let begins_passage = position_in_sitting % TURNS_PER_PASSAGE == 0;
        let passage = if begins_passage {
            self.passages.len()
        } else {
            self.passages.len() - 1
        };
        Leaf {
            passage,
            sitting,
            position_in_sitting,
            speaker: self.intern_speaker(&turn.speaker),
            is_question: turn.text.contains('?'),
            importance: turn.importance,
        }
    }

    /// Returns the ids of the terms of `text`, and gives each new term the next id.
    fn intern(&mut self, text: &str) -> Vec<usize> {
        let mut ids = Vec::new();
        for term in terms(text) {
            let next_id = self.term_ids.len();
            ids.push(*self.term_ids.entry(term).or_insert(next_id));
        }
        ids
    }

    /// Returns the speaker's index in `speakers`, and adds a speaker who is new.
    fn intern_speaker(&mut self, name: &str) -> usize {
        if let Some(index) = self.speakers.iter().position(|known| known.name == name) {
            return index;
        }
        self.speakers.push(Speaker {
            name: name.into(),
            name_terms: terms(name),
        });
        self.speakers.len() - 1
    }

    /// Returns the position of the latest slot of each key, in the order of the keys.
    pub(super) fn latest_slots(&self) -> impl Iterator<Item = SlotPosition> {
        self.latest_slots.values().copied()
    }

    /// Returns each turn's relevance to `question`, as a share of the highest.
    pub(super) fn relevance(&self, question: &str) -> Vec<f32> {
        let question_terms: BTreeSet<String> = terms(question).into_iter().collect();
        let speaker_is_named: Vec<bool> = self
            .speakers
            .iter()
            .map(|speaker| speaker.is_named_in(&question_terms))
            .collect();
        let query = self.query(&question_terms);
        let turn_scores = self.turns.scores(&query, TURN_LENGTH_PENALTY);
        let passage_scores = self.passages.scores(&query, GROUP_LENGTH_PENALTY);
        let sitting_scores = self.sittings.scores(&query, GROUP_LENGTH_PENALTY);
        let date_scores = self.dates.scores(&query, DATE_LENGTH_PENALTY);

        let mut relevance = Vec::with_capacity(self.leaves.len());
        for (position, leaf) in self.leaves.iter().enumerate() {
            let turns_from_end = self.leaves.len() - position;
            let score = turn_scores[position]
                + self.neighbours_score(position, &turn_scores)
                + PASSAGE_WEIGHT * passage_scores[leaf.passage]
                + SITTING_WEIGHT * sitting_scores[leaf.sitting]
                + DATE_WEIGHT * date_scores[leaf.sitting]
                + SPEAKER_WEIGHT * f32::from(speaker_is_named[leaf.speaker])
                + OPENING_WEIGHT * f32::from(leaf.position_in_sitting < OPENING_TURNS)
                + IMPORTANCE_WEIGHT * leaf.importance
                + RECENCY_WEIGHT / turns_from_end as f32;
            relevance.push(score);
        }
        scale_to_best(&mut relevance);
        relevance
    }

    /// Returns the ids of the terms to search for.
    ///
    /// The speakers' names are left out. A turn that has a name in its text is usually the other
    /// speaker's greeting, and says nothing about the person who is named.
    fn query(&self, question_terms: &BTreeSet<String>) -> BTreeSet<usize> {
        let mut query = BTreeSet::new();
        for term in question_terms {
            let is_name = self
                .speakers
                .iter()
                .any(|speaker| speaker.name_terms.contains(term));
            if !is_name && let Some(&id) = self.term_ids.get(term) {
                query.insert(id);
            }
        }
        query
    }

    /// Returns what the turn at `position` gains from matches in nearby turns of its sitting.
    fn neighbours_score(&self, position: usize, turn_scores: &[f32]) -> f32 {
        let sitting = self.leaves[position].sitting;
        let mut score = 0.0;
        for (offset, usual_weight) in NEIGHBOUR_WEIGHTS {
            if let Some(nearby) = position.checked_add_signed(offset)
                && let Some(neighbour) = self.leaves.get(nearby)
                && neighbour.sitting == sitting
            {
                let weight = if offset == -1 && neighbour.is_question {
                    PREVIOUS_QUESTION_WEIGHT
                } else {
                    usual_weight
                };
                score += turn_scores[nearby] * weight;
            }
        }
        score
    }
}

impl Speaker {
    fn is_named_in(&self, question_terms: &BTreeSet<String>) -> bool {
        self.name_terms
            .iter()
            .any(|term| question_terms.contains(term))
    }
}
