//! [`Memory`] and its settings.
//!
//! The methods that do its work are in the modules `context`, `long_term`, `summary` and `nodes`.

use std::sync::Arc;

use super::Budget;
use crate::model::Chat;

/// Builds contexts within a budget of tokens, and keeps users' long-term memory.
///
/// It owns only settings. The turns are in the graph's state and the long-term memory is in the
/// store, so one `Memory` serves every thread and user, and is cheap to clone. Add it to a graph
/// with [`Memory::context_node`] and [`Memory::remember_node`], or call [`Memory::context`] from
/// a node of your own.
#[derive(Clone)]
#[must_use]
pub struct Memory {
    /// Part of the namespace of every item that this memory puts in the store.
    pub(super) name: String,
    pub(super) budget: Budget,
    counter: Arc<dyn Fn(&str) -> usize + Send + Sync>,
    pub(super) summarizer: Option<Chat>,
}

impl Memory {
    /// Returns a memory with the default budget and no model.
    ///
    /// `name` keeps what it stores about a user apart from what other memories in the same store do.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            budget: Budget::default(),
            counter: Arc::new(count_cl100k_tokens),
            summarizer: None,
        }
    }

    /// Replaces the default budget.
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

    /// Lets a model write the summaries. Without a model, or if it fails, a summary is made of
    /// extracts from the conversation.
    pub fn summarizer(self, model: Chat) -> Self {
        Self {
            summarizer: Some(model),
            ..self
        }
    }

    /// Counts the tokens in `text`.
    pub fn count(&self, text: &str) -> usize {
        (self.counter)(text)
    }
}

fn count_cl100k_tokens(text: &str) -> usize {
    let tokenizer = tiktoken_rs::cl100k_base_singleton();
    tokenizer.encode_ordinary(text).len()
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memory")
            .field("name", &self.name)
            .field("budget", &self.budget)
            .finish_non_exhaustive()
    }
}
