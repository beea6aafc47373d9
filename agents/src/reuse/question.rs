//! The question that tier 3 puts to the person, and its answer.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepgraph::Question;

use super::Reason;

/// Asks the person whether earlier results will do.
///
/// A turn asks at most once, and the answer applies to all of the offers.
#[derive(Question, Clone, Debug, Serialize, Deserialize)]
#[question(answer = Choice, name = "ConfirmReuse")]
#[non_exhaustive]
pub struct Confirm {
    /// One offer for each doubtful need.
    pub offers: Vec<Offer>,
    /// The same for a person, if the state has [worded](super::Reusing::wording) it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wording: Option<Wording>,
}

/// Earlier evidence that might serve a need.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Offer {
    /// The source's description of what is needed now.
    pub need: String,
    /// The source's description of what the earlier search was for.
    pub earlier: String,
    /// Why the evidence is not reused without a question.
    pub reason: Reason,
    /// The confidence that the evidence serves the need, from 0 to 1.
    pub confidence: f64,
    /// The age of the evidence in seconds.
    pub age_seconds: u64,
}

// Clients see the doc comments of this enum, as descriptions in its JSON schema.
/// The answer to [`Confirm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Choice {
    /// Reuse what is on offer.
    UsePrevious,
    /// Search again.
    SearchNew,
}

/// [`Confirm`] in the person's language. The inspector shows it in place of the offers.
///
/// ```
/// use stepgraph_agents::reuse::{Choice, Wording};
///
/// let wording = Wording::new("Reichen die Preise von gestern?")
///     .label(Choice::UsePrevious, "Ja")
///     .label(Choice::SearchNew, "Neu suchen")
///     .timeout_note("Ohne Antwort suche ich neu.");
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Wording {
    text: String,
    labels: BTreeMap<String, String>,
    /// What a plain yes and a plain no mean.
    yes: Choice,
    no: Choice,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout: Option<String>,
}

impl Wording {
    /// Returns a wording whose `text` asks whether to reuse the earlier results.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            labels: BTreeMap::new(),
            yes: Choice::UsePrevious,
            no: Choice::SearchNew,
            timeout: None,
        }
    }

    /// Names a choice, as on a button.
    pub fn label(mut self, choice: Choice, label: impl Into<String>) -> Self {
        // Clients look a label up by the JSON of its choice.
        let key = match choice {
            Choice::UsePrevious => "use_previous",
            Choice::SearchNew => "search_new",
        };
        self.labels.insert(key.into(), label.into());
        self
    }

    /// Sets the sentence which says that there will be a search if no answer comes.
    pub fn timeout_note(mut self, note: impl Into<String>) -> Self {
        self.timeout = Some(note.into());
        self
    }

    /// Returns the question.
    pub fn text(&self) -> &str {
        &self.text
    }
}
