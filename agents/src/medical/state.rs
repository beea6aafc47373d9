//! The graph's state, and how the memory and the reuse nodes see it.

use stepgraph::State;

use super::causes::Thought;
use super::knowledge::Knowledge;
use super::labels::LabelAnswer;
use super::library::{Library, Need};
use super::read::{Focus, Reading};
use super::wording::Words;
use super::{Alert, Citation, Fact, Hypothesis, Profile};
use crate::memory::{Recalled, Remembering, Slot, Transcript, Turn};
use crate::model::Message;
use crate::reuse::{Changes, Evidence, Plan, Reusing};

#[derive(State, Clone, Default)]
#[state(migrations = crate::assistants::turn::migrations)]
pub(super) struct Consultation {
    #[state(upsert)]
    pub messages: Vec<Message>,
    /// Whom the latest input named.
    pub user: Option<String>,
    /// Whose thread this is. A turn that names anyone else fails.
    pub first_user: Option<String>,
    pub turn: u32,
    pub korean: bool,
    pub profile: Profile,
    pub focus: Focus,
    /// The follow-up questions put so far.
    #[state(append)]
    pub asked: Vec<String>,
    /// The dangers that hold now.
    pub standing: Vec<Alert>,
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
    pub(super) fn words<'a>(&self, knowledge: &'a Knowledge) -> Words<'a> {
        Words {
            lexicon: &knowledge.lexicon,
            korean: self.korean,
        }
    }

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
        crate::assistants::turn::question(&self.messages)
    }

    /// Of the reply, only its explanations: the rest is in the slots, or follows from them.
    fn exchange(&self) -> Vec<Turn> {
        let said = Turn::new("Patient", self.question()).importance(self.profile.urgency as f32);
        let hypotheses: Vec<_> = self.hypotheses.iter().map(|each| &*each.name).collect();
        vec![
            self.slots.iter().cloned().fold(said, Turn::slot),
            Turn::new("Assistant", hypotheses.join(", ")),
        ]
    }

    fn with_context(context: Recalled) -> ConsultationUpdate {
        Self::update().context(context)
    }

    fn with_turns(turns: Vec<Turn>) -> ConsultationUpdate {
        Self::update().transcript(turns)
    }
}
