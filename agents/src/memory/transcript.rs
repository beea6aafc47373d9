//! The conversation tier: a conversation's turns as a field of the state.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use stepgraph::state::List;

use super::tree::Tree;
use super::{Slot, Turn};

/// The turns of a conversation so far, for a field of the state marked `#[state(append)]`.
///
/// It owns the turns and a search index over them, but only the turns are stored. A process builds
/// the index when it first searches the transcript. From then on, adding a turn takes the same time
/// however many came before it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Transcript {
    turns: Vec<Turn>,
    /// Once it is built, the tree covers exactly `turns`. A change to the turns must either update
    /// the tree or discard it.
    #[serde(skip)]
    tree: OnceLock<Tree>,
}

/// The latest slot with some key.
pub(super) struct Fact<'a> {
    /// The position in the transcript of the turn that set the slot.
    pub turn: usize,
    pub slot: &'a Slot,
}

impl Transcript {
    /// Adds a turn at the end.
    pub fn push(&mut self, turn: Turn) {
        if let Some(tree) = self.tree.get_mut() {
            tree.add(&turn, self.turns.last());
        }
        self.turns.push(turn);
    }

    /// Returns the turns, oldest first.
    pub fn turns(&self) -> &[Turn] {
        &self.turns
    }

    /// Returns the latest slot of each key in the order of the keys, including withdrawn slots.
    pub(super) fn facts(&self) -> impl Iterator<Item = Fact<'_>> {
        self.tree().latest_slots().map(|position| Fact {
            turn: position.turn,
            slot: &self.turns[position.turn].slots[position.slot],
        })
    }

    /// Returns each turn's relevance to `question`, as a share of the highest.
    pub(super) fn relevance(&self, question: &str) -> Vec<f32> {
        self.tree().relevance(question)
    }

    fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| {
            let mut tree = Tree::default();
            let mut previous = None;
            for turn in &self.turns {
                tree.add(turn, previous);
                previous = Some(turn);
            }
            tree
        })
    }
}

impl FromIterator<Turn> for Transcript {
    fn from_iter<I: IntoIterator<Item = Turn>>(turns: I) -> Self {
        Self {
            turns: turns.into_iter().collect(),
            tree: OnceLock::new(),
        }
    }
}

impl List for Transcript {
    type Item = Turn;

    fn items(&self) -> &[Turn] {
        &self.turns
    }

    fn append(&mut self, more: Self) {
        for turn in more.turns {
            self.push(turn);
        }
    }

    fn truncate(&mut self, length: usize) {
        self.turns.truncate(length);
        // The tree can only grow, so the next search builds a new one.
        self.tree = OnceLock::new();
    }
}

impl std::fmt::Debug for Transcript {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.turns.fmt(f)
    }
}
