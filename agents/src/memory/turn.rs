//! What is remembered of one message: its text, and the facts that it sets.
//!
//! Turns are stored in checkpoints and pinned slots in the store, so the names and the order of
//! their fields are part of the stored format.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// One message of a conversation, with the facts that it sets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Turn {
    /// Who sent the message. A question that names a speaker favours that speaker's turns.
    pub speaker: String,
    /// The text of the message.
    pub text: String,
    /// When the message was sent, in words that a question might use. It may be empty.
    ///
    /// Consecutive turns with the same date form a *sitting*, and a context shows them under it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub date: String,
    /// The facts that the message sets or withdraws.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slots: Vec<Slot>,
    /// How much the message matters, from 0 to 1. It adds a little to the turn's relevance to any
    /// question, and decides what a summary keeps.
    #[serde(default)]
    pub importance: f32,
}

impl Turn {
    /// Returns a turn with no date, no facts and an importance of 0.
    pub fn new(speaker: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            speaker: speaker.into(),
            text: text.into(),
            date: String::new(),
            slots: Vec::new(),
            importance: 0.0,
        }
    }

    /// Sets when the message was sent.
    pub fn date(self, date: impl Into<String>) -> Self {
        Self {
            date: date.into(),
            ..self
        }
    }

    /// Adds a fact that the message sets.
    pub fn slot(mut self, slot: Slot) -> Self {
        self.slots.push(slot);
        self
    }

    /// Sets how much the message matters. A value outside 0 to 1 is clamped.
    pub fn importance(self, importance: f32) -> Self {
        Self {
            importance: importance.clamp(0.0, 1.0),
            ..self
        }
    }
}

/// A fact that a turn sets. A later slot with the same key replaces it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Slot {
    /// What the fact is about.
    pub key: String,
    /// The fact as a context shows it. It is empty if the fact has been withdrawn.
    pub text: String,
    /// Whether the fact is in every context, also in the user's later conversations.
    #[serde(default)]
    pub pinned: bool,
    /// The fact in a form for your own code to read back. No context shows it.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub data: Json,
    /// How long the long-term memory keeps a pinned fact. With `None`, it never expires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lifetime: Option<Duration>,
}

impl Slot {
    /// Returns a fact that is not pinned, so a context has it only if there is room.
    pub fn new(key: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            text: text.into(),
            pinned: false,
            data: Json::Null,
            lifetime: None,
        }
    }

    /// Returns a slot that takes back the fact with this key, also from the long-term memory.
    pub fn withdraw(key: impl Into<String>) -> Self {
        Self::new(key, "")
    }

    /// Keeps the fact in every context, whatever the budget, and in the user's long-term memory.
    pub fn pinned(self) -> Self {
        Self {
            pinned: true,
            ..self
        }
    }

    /// Attaches data for your own code to read back.
    pub fn data(self, data: Json) -> Self {
        Self { data, ..self }
    }

    /// Lets the long-term memory forget the fact after this time.
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self {
            lifetime: Some(lifetime),
            ..self
        }
    }
}
