//! What a model answers.

use serde::{Deserialize, Serialize};

use super::message::Message;
use super::usage::Usage;

/// A model's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// Its text and tool calls.
    pub message: Message,
    /// What it cost.
    pub usage: Usage,
    /// It came from [`Chat`](super::Chat)'s cache, and cost nothing.
    pub cached: bool,
}

impl Reply {
    /// A reply that a model has just given.
    pub fn new(message: Message, usage: Usage) -> Self {
        Self {
            message,
            usage,
            cached: false,
        }
    }
}
