//! What is quoted from labels and the library, and how far the medicines have been checked.

use super::writer::{MAX_SHOWN, Writer};
use crate::medical::Kind;
use crate::medical::safety::Check;

impl Writer<'_> {
    pub(super) fn quotations(&mut self) {
        let state = self.state;
        if let Some(answer) = &state.label_answer {
            self.lines.push(answer.text.clone());
        }
        for citation in state.citations() {
            self.say("passage", &[&citation.text, &citation.title, &citation.url]);
        }
        let has_label = state
            .label_answer
            .as_ref()
            .is_some_and(|answer| answer.label.is_some());
        if !state.reading.topics.is_empty() && !has_label && state.citations().next().is_none() {
            self.say("nothing_found", &[&self.words.names(&state.reading.topics)]);
        }
    }

    pub(super) fn medicines(&mut self) {
        let state = self.state;
        let drugs: Vec<_> = self.patient.profile.of(Kind::Medication).collect();
        if self.wants("wants_change") && !drugs.is_empty() {
            self.say("keep_medicine", &[&self.words.facts(drugs)]);
        }
        let is_asked = state.reading.has("question") && !self.wants("wants_watch");
        let mut was_checked = false;
        for (person, profile) in state.profiles() {
            let check = Check::new(self.knowledge, profile, self.words);
            self.lines
                .extend(check.notes(state.turn).into_iter().take(MAX_SHOWN));
            let is_asked = is_asked && person == self.patient.person;
            if profile
                .of(Kind::Medication)
                .any(|drug| is_asked || drug.turn == state.turn)
            {
                was_checked = true;
                let unchecked = check.unchecked();
                if !unchecked.is_empty() {
                    self.say("unchecked", &[&self.words.names(&unchecked)]);
                }
            }
        }
        if was_checked {
            self.say("no_clearance", &[]);
        }
    }
}
