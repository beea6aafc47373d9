//! The reply as it is being written, with what all of its parts need.

use std::fmt::Display;

use crate::medical::knowledge::Knowledge;
use crate::medical::state::Consultation;
use crate::medical::triage::Case;
use crate::medical::wording::Words;
use crate::medical::{Fact, Urgency};

/// The most alerts, and the most notes, that the text spells out. The reply lists every alert.
pub(super) const MAX_SHOWN: usize = 12;

pub(super) struct Writer<'a> {
    pub state: &'a Consultation,
    pub knowledge: &'a Knowledge,
    pub words: Words<'a>,
    /// The person whose health is being discussed.
    pub patient: Case<'a>,
    pub lines: Vec<String>,
}

impl<'a> Writer<'a> {
    /// Adds a line from a phrase.
    pub(super) fn say(&mut self, phrase: &str, values: &[&dyn Display]) {
        self.lines.push(self.words.say(phrase, values));
    }

    /// What a line about someone begins with. It is empty for the user.
    pub(super) fn heading(&self, person: Option<&str>) -> String {
        match person {
            Some(person) => {
                self.words
                    .say("about_person", &[&self.words.person(person)])
                    + " "
            }
            None => String::new(),
        }
    }

    /// The patient's facts that this turn spoke of.
    pub(super) fn new_facts(&self) -> impl Iterator<Item = &'a Fact> + use<'a> {
        let turn = self.state.turn;
        self.patient
            .profile
            .facts
            .iter()
            .filter(move |fact| fact.turn == turn)
    }

    /// The patient's facts that this turn did not speak of.
    pub(super) fn earlier_facts(&self) -> impl Iterator<Item = &'a Fact> + use<'a> {
        let turn = self.state.turn;
        self.patient
            .profile
            .facts
            .iter()
            .filter(move |fact| fact.turn < turn)
    }

    /// Whether the message is a question with this signal.
    pub(super) fn wants(&self, signal: &str) -> bool {
        self.state.reading.has("question") && self.state.reading.has(signal)
    }

    /// Whether an emergency stands, from this turn or an earlier one.
    pub(super) fn is_in_danger(&self) -> bool {
        self.state.urgency == Some(Urgency::Emergency)
    }
}
