//! What a thread keeps.

use serde_json::json;
use stepgraph::State;

use crate::assistants::turn::{migrations, question};
use crate::estate::answer::{self, Findings, Turn};
use crate::estate::domain::{Found, Need};
use crate::estate::search::Sources;
use crate::estate::understand::{Focus, Understanding};
use crate::estate::{Intent, Reply};
use crate::memory::{self, Recalled, Remembering, Slot, Transcript};
use crate::model::Message;
use crate::reuse::{Changes, Evidence, Plan, Reusing, Wording};

const OPENING_CHARACTERS: usize = 500;

#[derive(State, Clone, Default)]
#[state(migrations = migrations)]
pub(in crate::estate) struct Conversation {
    #[state(upsert)]
    pub messages: Vec<Message>,
    /// Whom the latest input named.
    pub user: Option<String>,
    /// Whose thread this is. A turn that names anyone else fails.
    pub first_user: Option<String>,
    #[state(append)]
    pub transcript: Transcript,
    #[state(per_run)]
    pub context: Recalled,
    pub understanding: Understanding,
    pub focus: Focus,
    pub plan: Plan<Need>,
    #[state(upsert)]
    pub evidence: Vec<Evidence<Need, Found>>,
    /// The warnings about the data that this thread has been given.
    #[state(append)]
    pub warned: Vec<String>,
    #[state(per_run)]
    pub findings: Findings,
    #[state(per_run)]
    pub reply: Reply,
}

impl Reusing<Sources> for Conversation {
    fn fields(&self) -> (&Plan<Need>, &[Evidence<Need, Found>]) {
        (&self.plan, &self.evidence)
    }

    fn changes(update: &mut ConversationUpdate) -> Changes<'_, Need, Found> {
        (&mut update.plan, &mut update.evidence)
    }

    fn wording(&self) -> Option<Wording> {
        Some(answer::wording(&self.turn()))
    }
}

impl Remembering for Conversation {
    fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn user(&self) -> Option<&str> {
        self.first_user.as_deref().or(self.user.as_deref())
    }

    fn question(&self) -> &str {
        question(&self.messages)
    }

    /// Pins the places and the kind of home, for the user's next conversation to begin with.
    fn exchange(&self) -> Vec<memory::Turn> {
        let mut asked = memory::Turn::new("User", opening(self.question()));
        if !self.reply.market.is_empty() {
            let places: Vec<_> = self.reply.market.iter().map(|row| &*row.region).collect();
            let interest = Slot::new("interest", places.join(", "));
            asked = asked.slot(interest.pinned().data(json!(self.focus.interest())));
        }
        let first_line = self.reply.text.lines().next().unwrap_or_default();
        vec![asked, memory::Turn::new("Assistant", opening(first_line))]
    }

    fn with_context(context: Recalled) -> ConversationUpdate {
        Self::update().context(context)
    }

    fn with_turns(turns: Vec<memory::Turn>) -> ConversationUpdate {
        Self::update().transcript(turns)
    }
}

impl Conversation {
    pub(in crate::estate) fn turn(&self) -> Turn<'_> {
        let results = self.plan.results(&self.evidence).collect();
        Turn {
            message: self.question(),
            understanding: &self.understanding,
            focus: &self.focus,
            results,
        }
    }

    /// The warnings that come with this turn's evidence and have not been given yet.
    pub(super) fn new_warnings(&self) -> Vec<String> {
        let results = self.plan.results(&self.evidence);
        let found = results.filter_map(|(_, held)| held.found.as_ref().ok());
        let mut new = Vec::new();
        for warning in found.flat_map(|found| &found.warnings) {
            if !self.warned.contains(warning) && !new.contains(warning) {
                new.push(warning.clone());
            }
        }
        new
    }

    pub(super) fn is_about_a_contract(&self) -> bool {
        matches!(
            self.understanding.intent,
            Intent::ContractReview | Intent::ContractCreation
        )
    }
}

/// As much of a text as is remembered, or shown to a model.
pub(super) fn opening(text: &str) -> String {
    text.chars().take(OPENING_CHARACTERS).collect()
}
