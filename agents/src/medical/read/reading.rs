//! What a message says and wants.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::unread::Unread;
use crate::medical::Fact;

/// The result of reading one message.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::medical) struct Reading {
    /// The user's own facts.
    pub facts: Vec<Fact>,
    /// Other people's facts, by person.
    pub people: BTreeMap<String, Vec<Fact>>,
    /// The drugs that it names or refers to, in order.
    pub drugs: Vec<String>,
    /// Misspelt drugs: what was typed, and the drug that it was read as.
    pub guesses: Vec<(String, String)>,
    /// The findings that are happening to someone now.
    pub findings: Vec<Finding>,
    /// The findings that are past, supposed or imagined.
    pub unreal_findings: Vec<Finding>,
    /// The parts that a finding of a later message can build on.
    pub parts: Vec<String>,
    /// What it asks about, without having it.
    pub topics: Vec<String>,
    pub unread: Vec<Unread>,
    /// Whether each of its words has a meaning or is an everyday one.
    pub is_fully_read: bool,
    /// Whose health it leaves under discussion; `None` for the user's own.
    pub patient: Option<String>,
    /// Whether that person has a complaint.
    pub is_ill: bool,
    /// The last person that it names.
    pub relative: Option<String>,
    /// The names of the `wants_` patterns, and of the other marks of tone, that it matches.
    pub signals: Vec<String>,
    pub emotion: Option<String>,
    /// What it asks of its topic, such as `prevention`.
    pub aspect: Option<String>,
    /// `None` if it has no words to tell by.
    pub korean: Option<bool>,
}

/// One of the findings of `findings.tsv`, said of someone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::medical) struct Finding {
    pub name: String,
    /// `None` for the user.
    pub person: Option<String>,
    /// The words that said it.
    pub said: String,
    /// False for a circumstance, which matters only beside a complaint.
    pub is_a_complaint: bool,
    /// The turn that said it. It is 0 until the finding is recorded.
    pub turn: u32,
}

impl Reading {
    pub(in crate::medical) fn has(&self, signal: &str) -> bool {
        self.signals.iter().any(|found| found == signal)
    }

    /// The facts of one person; `None` is the user.
    pub(in crate::medical) fn facts_of(&self, person: Option<&str>) -> &[Fact] {
        match person {
            Some(person) => self.people.get(person).map_or(&[], Vec::as_slice),
            None => &self.facts,
        }
    }

    pub(super) fn add(&mut self, person: Option<String>, fact: Fact) {
        match person {
            Some(person) => self.people.entry(person).or_default().push(fact),
            None => self.facts.push(fact),
        }
    }
}
