//! What is remembered of one message.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// One message, with the facts that it sets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Turn {
    /// Who said it. A question that names a speaker favours their turns.
    pub speaker: String,
    /// What was said.
    pub text: String,
    /// When, in words that a question might use. A new date begins a new sitting.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub date: String,
    /// The facts that it sets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slots: Vec<Slot>,
    /// From 0 to 1. It breaks ties in a search, and decides what a summary keeps.
    #[serde(default)]
    pub importance: f32,
}

impl Turn {
    /// A turn of no particular importance.
    pub fn new(speaker: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            speaker: speaker.into(),
            text: text.into(),
            date: String::new(),
            slots: Vec::new(),
            importance: 0.0,
        }
    }

    /// Says when it was.
    pub fn date(self, date: impl Into<String>) -> Self {
        Self {
            date: date.into(),
            ..self
        }
    }

    /// Adds a fact.
    pub fn slot(mut self, slot: Slot) -> Self {
        self.slots.push(slot);
        self
    }

    /// Says how much it matters, from 0 to 1.
    pub fn importance(self, importance: f32) -> Self {
        Self {
            importance: importance.clamp(0.0, 1.0),
            ..self
        }
    }
}

/// A fact. A later one with the same key replaces it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Slot {
    /// What the fact is about.
    pub key: String,
    /// The fact as a context shows it; empty if it has been withdrawn.
    pub text: String,
    /// Whether every context has it, and the user's later conversations too.
    #[serde(default)]
    pub pinned: bool,
    /// The fact for your own code to read back.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub data: Json,
    /// How long later conversations know a pinned fact; for good by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lifetime: Option<Duration>,
}

impl Slot {
    /// A fact that a context has while there is room.
    pub fn new(key: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            text: text.into(),
            pinned: false,
            data: Json::Null,
            lifetime: None,
        }
    }

    /// Takes back the fact with this key, from the long-term memory too.
    pub fn withdraw(key: impl Into<String>) -> Self {
        Self::new(key, "")
    }

    /// Keeps it in every context, whatever the budget, and in the user's long-term memory.
    pub fn pinned(self) -> Self {
        Self {
            pinned: true,
            ..self
        }
    }

    /// Attaches data.
    pub fn data(self, data: Json) -> Self {
        Self { data, ..self }
    }

    /// Lets the long-term memory forget it after this time.
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self {
            lifetime: Some(lifetime),
            ..self
        }
    }
}
