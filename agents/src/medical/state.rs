//! The graph's state, and how the memory and the reuse nodes see it.

use stepgraph::State;

use super::causes::Thought;
use super::labels::LabelAnswer;
use super::library::{Library, Need};
use super::read::{Focus, Reading};
use super::triage::{Case, Notes};
use super::{Alert, Citation, Fact, Hypothesis, Person, Profile, Urgency, people};
use crate::assistants::turn;
use crate::memory::{Recalled, Remembering, Slot, Transcript, Turn};
use crate::model::Message;
use crate::reuse::{Changes, Evidence, Plan, Reusing};

/// The fields that grow with the thread. A server leaves them out of what it streams.
pub(super) const GROWING_FIELDS: [&str; 2] = ["earlier_messages", "transcript"];

#[derive(State, Clone, Default)]
#[state(migrations = crate::assistants::turn::migrations)]
pub(super) struct Consultation {
    /// The latest messages.
    #[state(upsert)]
    pub messages: Vec<Message>,
    /// The messages before those, oldest first.
    #[state(append)]
    pub earlier_messages: Vec<Message>,
    /// Whom the latest input named.
    pub user: Option<String>,
    /// Whose thread this is. A turn that names anyone else fails.
    pub first_user: Option<String>,
    pub turn: u32,
    pub korean: bool,
    /// The user's own.
    pub profile: Profile,
    pub people: Vec<Person>,
    pub focus: Focus,
    pub triage: Notes,
    /// The follow-up questions put so far.
    #[state(append)]
    pub asked: Vec<String>,
    /// The dangers that hold now, and the emergencies that nobody has seen to.
    pub standing: Vec<Alert>,
    pub urgency: Option<Urgency>,
    pub hypotheses: Vec<Hypothesis>,
    /// The care plan that was last given.
    pub care: Option<String>,
    #[state(append)]
    pub transcript: Transcript,
    pub plan: Plan<Need>,
    #[state(upsert)]
    pub evidence: Vec<Evidence<Need, Vec<Citation>>>,
    #[state(per_run)]
    pub reading: Reading,
    /// The words of this turn that a model took for an emergency.
    #[state(per_run)]
    pub model_alarm: Option<String>,
    /// What this turn contradicts.
    #[state(per_run)]
    pub corrected: Vec<Fact>,
    /// The dangers that this turn raises.
    #[state(per_run)]
    pub alerts: Vec<Alert>,
    /// The answer to this turn's question about a medicine.
    #[state(per_run)]
    pub label_answer: Option<LabelAnswer>,
    #[state(append, per_run)]
    pub slots: Vec<Slot>,
    #[state(per_run)]
    pub context: Recalled,
    #[state(append, per_run)]
    pub thoughts: Vec<Thought>,
}

impl Consultation {
    /// Each profile with its person's name, beginning with the user's, which has none.
    pub(super) fn profiles(&self) -> impl Iterator<Item = (Option<&str>, &Profile)> {
        people::profiles(&self.profile, &self.people)
    }

    pub(super) fn cases(&self) -> impl Iterator<Item = Case<'_>> {
        self.profiles().map(|(person, profile)| Case {
            person,
            profile,
            notes: &self.triage,
            reading: &self.reading,
            turn: self.turn,
        })
    }

    /// The case of the person whose health is being discussed.
    pub(super) fn patient(&self) -> Case<'_> {
        let patient = self
            .cases()
            .find(|case| case.person == self.focus.patient.as_deref());
        patient
            .or_else(|| self.cases().next())
            .expect("the user has a case")
    }

    /// Whether this turn raises an emergency.
    pub(super) fn is_emergency(&self) -> bool {
        self.alerts.iter().any(Alert::is_emergency)
    }

    pub(super) fn citations(&self) -> impl Iterator<Item = &Citation> {
        self.plan
            .results(&self.evidence)
            .filter_map(|(_, held)| held.found.as_ref().ok())
            .flatten()
    }
}

impl Reusing<Library> for Consultation {
    fn fields(&self) -> (&Plan<Need>, &[Evidence<Need, Vec<Citation>>]) {
        (&self.plan, &self.evidence)
    }

    fn changes(update: &mut ConsultationUpdate) -> Changes<'_, Need, Vec<Citation>> {
        (&mut update.plan, &mut update.evidence)
    }
}

impl Remembering for Consultation {
    fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn user(&self) -> Option<&str> {
        self.first_user.as_deref().or(self.user.as_deref())
    }

    fn question(&self) -> &str {
        turn::question(&self.messages)
    }

    /// Of the reply, only its explanations: the rest is in the slots, or follows from them.
    fn exchange(&self) -> Vec<Turn> {
        let importance = self.patient().profile.urgency as f32;
        let mut said = Turn::new("Patient", self.question()).importance(importance);
        said.slots.clone_from(&self.slots);
        let hypotheses: Vec<&str> = self.hypotheses.iter().map(|each| &*each.name).collect();
        vec![said, Turn::new("Assistant", hypotheses.join(", "))]
    }

    fn with_context(context: Recalled) -> ConsultationUpdate {
        Self::update().context(context)
    }

    fn with_turns(turns: Vec<Turn>) -> ConsultationUpdate {
        Self::update().transcript(turns)
    }
}
