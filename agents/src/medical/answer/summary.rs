//! What the assistant has understood, so that the user can correct it.

use super::writer::Writer;
use crate::medical::risk::is_abnormal;
use crate::medical::{Fact, Kind, Status};

/// The most earlier facts that an answer recalls.
const MAX_RECALLED: usize = 16;

impl<'a> Writer<'a> {
    /// Says which drug each misspelt word was taken for.
    pub(super) fn guesses(&mut self) {
        for (typed, drug) in &self.state.reading.guesses {
            self.say("read_as", &[typed, &self.words.name(drug)]);
        }
    }

    pub(super) fn summary(&mut self) {
        let state = self.state;
        if let Some(emotion) = &state.profile.emotion {
            self.say(emotion, &[]);
        }
        let is_asked_for = self.wants("wants_recall");
        for (person, profile) in state.profiles() {
            let heading = self.heading(person);
            let (new, earlier): (Vec<&Fact>, Vec<&Fact>) = profile
                .facts
                .iter()
                .partition(|fact| fact.turn == state.turn);
            if !new.is_empty() {
                let noted = self
                    .words
                    .say("noted", &[&self.words.facts(new.iter().copied())]);
                self.lines.push(format!("{heading}{noted}"));
            }
            for old in state
                .corrected
                .iter()
                .filter(|old| profile.replaced.contains(old))
            {
                if let Some(new) = new.iter().find(|new| new.is_same(old)) {
                    self.say("corrected", &[&self.words.fact(old), &self.words.fact(new)]);
                }
            }
            // A new conversation shows what it remembers.
            let earlier: Vec<&Fact> = earlier.into_iter().filter(|fact| fact.holds()).collect();
            let is_due = is_asked_for || (state.turn == 1 && person == self.patient.person);
            if is_due && !earlier.is_empty() {
                let known = self.words.say("known", &[&self.words.facts(earlier)]);
                self.lines.push(format!("{heading}{known}"));
            }
        }
    }

    /// Recalls the patient's earlier facts that the answer to a question depends on.
    pub(super) fn what_bears_on_the_question(&mut self) {
        if !self.state.reading.has("question") || self.wants("wants_recall") || self.state.turn == 1
        {
            return;
        }
        let is_about_a_drug = !self.state.reading.drugs.is_empty() || self.wants("wants_change");
        let earlier = self.earlier_facts();
        let mut facts: Vec<&Fact> = earlier
            .filter(|fact| self.bears(fact, is_about_a_drug))
            .collect();
        // What can make a drug or a delay dangerous is kept before a symptom, and then what is newer.
        facts.sort_by_key(|fact| (fact.kind == Kind::Symptom, std::cmp::Reverse(fact.turn)));
        facts.truncate(MAX_RECALLED);
        if !facts.is_empty() {
            self.say("bears_on_it", &[&self.words.facts(facts)]);
        }
    }

    /// Recalls what an ambulance crew or a crisis line will ask for.
    pub(super) fn what_to_tell_the_crew(&mut self) {
        let earlier = self.earlier_facts();
        let facts: Vec<&Fact> = earlier
            .filter(|fact| self.bears(fact, true))
            .take(MAX_RECALLED)
            .collect();
        if !facts.is_empty() {
            self.say("tell_the_crew", &[&self.words.facts(facts)]);
        }
    }

    fn bears(&self, fact: &Fact, is_about_a_drug: bool) -> bool {
        let mut evidence = self
            .state
            .hypotheses
            .iter()
            .flat_map(|hypothesis| &hypothesis.evidence);
        let is_evidence = evidence.any(|name| *name == fact.name);
        match fact.kind {
            Kind::Pregnancy => fact.status != Status::Denied,
            _ if !matches!(fact.status, Status::Present | Status::Suspected) => false,
            Kind::Medication | Kind::Condition | Kind::Symptom => true,
            Kind::Allergy => is_about_a_drug || is_evidence || self.wants("wants_plan"),
            Kind::Age => {
                fact.number()
                    .is_some_and(|years| !(19.0..65.0).contains(&years))
                    || is_evidence
            }
            Kind::Vital => is_abnormal(fact),
            // A result was measured for a reason, such as the INR of someone on warfarin.
            Kind::Lab => is_about_a_drug || is_abnormal(fact),
            Kind::Lifestyle => {
                is_evidence
                    || fact.name
                        == if is_about_a_drug {
                            "alcohol"
                        } else {
                            "smoking"
                        }
            }
            Kind::Family => !is_about_a_drug,
            _ => false,
        }
    }
}
