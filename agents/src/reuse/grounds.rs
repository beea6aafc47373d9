//! What is decided for a need, and on what grounds.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What becomes of a need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It is searched for.
    Searched,
    /// Earlier evidence serves it.
    Reused,
    /// The person is being asked.
    Asked,
}

/// Why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Reuse is off, or partial reuse is and another need has to be searched for.
    Disabled,
    /// No evidence passes the gates.
    NoEvidence,
    /// The source could not say its version.
    Error,
    /// The evidence is too unlike the need.
    LowConfidence,
    /// The evidence is empty, thin or old.
    LowQuality,
    /// The evidence holds all that is needed.
    Covered,
    /// It does, but is getting old.
    Ageing,
    /// It is for a similar need.
    Similar,
    /// The person pointed to the earlier results.
    EarlierResults,
    /// They did, but those are too old or do not cover the need.
    EarlierResultsGone,
    /// It would take a question, and the policy asks none.
    NobodyToAsk,
    /// The person chose the earlier results.
    Accepted,
    /// The person chose a new search, or did not answer in time.
    Declined,
}

/// What tier 1 found out about a need's best evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Scores {
    pub age: Duration,
    pub exact: bool,
    pub must_ask: bool,
    /// Whether the parameters and the text are close enough to go on.
    pub close: bool,
    pub quality: f64,
    pub raw: f64,
    pub confidence: f64,
}
