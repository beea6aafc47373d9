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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wording {
    text: String,
    /// By the JSON of each [`Choice`].
    labels: BTreeMap<String, String>,
    /// What a plain yes and a plain no mean.
    yes: Choice,
    no: Choice,
    timeout: String,
}

impl Wording {
    /// `text` asks whether to reuse, `labels` name [`Choice::UsePrevious`] and [`Choice::SearchNew`],
    /// and `timeout` says that there will be a search if no answer comes.
    pub fn new(text: String, labels: [String; 2], timeout: String) -> Self {
        let choices = ["use_previous", "search_new"].map(String::from);
        Self {
            text,
            labels: choices.into_iter().zip(labels).collect(),
            yes: Choice::UsePrevious,
            no: Choice::SearchNew,
            timeout,
        }
    }

    /// The question.
    pub fn text(&self) -> &str {
        &self.text
    }
}
