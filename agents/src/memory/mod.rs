//! Conversation memory that keeps a prompt small.
//!
//! | Tier | Holds |
//! |---|---|
//! | Working | This turn |
//! | Conversation | A [`Transcript`] in the state: a tree whose leaves are the turns |
//! | Long-term | For each user, in the store: pinned facts, and a rolling summary of each conversation |
//!
//! ```
//! use stepgraph_agents::memory::{Memory, Recollection, Slot, Transcript, Turn};
//!
//! let mut transcript = Transcript::default();
//! transcript.push(Turn::new("Ada", "No nuts, please.").slot(Slot::new("diet", "no nuts").pinned()));
//! transcript.push(Turn::new("Ada", "We land in Oslo on Friday."));
//! let context = Memory::new("travel").context("When do we land?", &transcript, &Recollection::default());
//! assert!(context.text.contains("no nuts") && context.text.contains("Friday"));
//! ```
//!
//! In a graph, implement [`Remembering`] for the state, and add [`Memory::context_node`] before the
//! model and [`Memory::remember_node`] after it.

mod context;
mod long_term;
mod nodes;
mod summary;
mod terms;
mod transcript;
mod tree;
mod turn;

use std::sync::Arc;

pub use context::{Budget, Recalled};
pub use long_term::{Recollection, Summary, forget, recollect};
pub use nodes::Remembering;
#[cfg(feature = "medical")]
pub(crate) use terms::terms;
pub use transcript::Transcript;
pub use turn::{Slot, Turn};

use crate::model::Chat;

/// Builds contexts within a budget of tokens, and keeps users' long-term memory.
#[derive(Clone)]
#[must_use]
pub struct Memory {
    name: String,
    budget: Budget,
    counter: Arc<dyn Fn(&str) -> usize + Send + Sync>,
    summarizer: Option<Chat>,
}

impl Memory {
    /// `name` keeps this memory of a user apart from those of other graphs in the same store.
    pub fn new(name: impl Into<String>) -> Self {
        let counter = |text: &str| {
            tiktoken_rs::cl100k_base_singleton()
                .encode_ordinary(text)
                .len()
        };
        Self {
            name: name.into(),
            budget: Budget::default(),
            counter: Arc::new(counter),
            summarizer: None,
        }
    }

    /// Uses another budget.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Counts tokens with your function, in place of tiktoken's `cl100k_base`.
    pub fn counter(self, counter: impl Fn(&str) -> usize + Send + Sync + 'static) -> Self {
        Self {
            counter: Arc::new(counter),
            ..self
        }
    }

    /// Lets a model write the summaries. Without one, or if it fails, they are extracts.
    pub fn summarizer(self, model: Chat) -> Self {
        Self {
            summarizer: Some(model),
            ..self
        }
    }

    /// The tokens in `text`.
    pub fn count(&self, text: &str) -> usize {
        (self.counter)(text)
    }
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memory")
            .field("name", &self.name)
            .field("budget", &self.budget)
            .finish_non_exhaustive()
    }
}
