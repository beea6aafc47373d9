//! A conversation's turns as a state field.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use stepgraph::state::List;

use super::tree::Tree;
use super::{Slot, Turn};

/// The turns so far, for a `#[state(append)]` field.
///
/// Only the turns are stored. The tree over them is built when a process first searches them, and
/// from then on a new turn takes the same time however many came before.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Transcript {
    turns: Vec<Turn>,
    #[serde(skip)]
    tree: OnceLock<Tree>,
}

impl Transcript {
    /// Adds a turn.
    pub fn push(&mut self, turn: Turn) {
        if let Some(tree) = self.tree.get_mut() {
            tree.add(&turn, self.turns.last());
        }
        self.turns.push(turn);
    }

    /// The turns, oldest first.
    pub fn turns(&self) -> &[Turn] {
        &self.turns
    }

    /// The latest slot of each key, withdrawn ones too, with the position of its turn.
    pub(super) fn facts(&self) -> impl Iterator<Item = (usize, &Slot)> {
        self.tree()
            .facts
            .values()
            .map(|&(turn, slot)| (turn, &self.turns[turn].slots[slot]))
    }

    pub(super) fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| {
            let mut tree = Tree::default();
            for (at, turn) in self.turns.iter().enumerate() {
                tree.add(turn, self.turns[..at].last());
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
        more.turns.into_iter().for_each(|turn| self.push(turn));
    }

    fn truncate(&mut self, length: usize) {
        self.turns.truncate(length);
        self.tree.take();
    }
}

impl std::fmt::Debug for Transcript {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.turns.fmt(f)
    }
}
