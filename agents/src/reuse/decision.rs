//! What is decided for one need, and why.
//!
//! These types are stored in checkpoints, so the names and the order of their fields and variants
//! are part of the stored format.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::evidence::EvidenceId;

/// One need of a turn, and what was decided for it.
///
/// A decision begins as [`Action::Searched`] for [`Reason::NoEvidence`], and the three tiers revise
/// it. It has another action only if tier 1 found evidence for the need.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision<N> {
    /// The parameters of the search that the turn needs.
    pub need: N,
    /// What is done about the need.
    pub action: Action,
    /// Why that action was chosen.
    pub reason: Reason,
    /// The best evidence that tier 1 found, with its scores.
    pub(super) best: Option<(EvidenceId, Scores)>,
}

impl<N> Decision<N> {
    pub(super) fn new(need: N) -> Self {
        Self {
            need,
            action: Action::Searched,
            reason: Reason::NoEvidence,
            best: None,
        }
    }

    /// Returns the confidence in the best evidence, or 0 if there is none.
    ///
    /// The confidence in an inexact match is calibrated.
    pub fn confidence(&self) -> f64 {
        self.scores().map_or(0.0, |scores| scores.confidence)
    }

    /// Returns the age that the best evidence had when the turn began.
    pub fn age(&self) -> Option<Duration> {
        self.scores().map(|scores| scores.age)
    }

    /// Returns whether evidence for a different need stands in for a search. An answer that is
    /// built on such evidence should say so.
    pub fn is_inexact(&self) -> bool {
        self.action != Action::Searched && self.scores().is_some_and(|scores| !scores.exact)
    }

    pub(super) fn best_evidence_id(&self) -> Option<EvidenceId> {
        self.best.as_ref().map(|(id, _)| *id)
    }

    pub(super) fn scores(&self) -> Option<&Scores> {
        self.best.as_ref().map(|(_, scores)| scores)
    }

    pub(super) fn set(&mut self, action: Action, reason: Reason) {
        self.action = action;
        self.reason = reason;
    }
}

/// What is done about a need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// The source is searched.
    Searched,
    /// Earlier evidence serves the need.
    Reused,
    /// The person is being asked whether earlier evidence will do.
    Asked,
}

/// Why an [`Action`] was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Reuse is turned off, or partial reuse is turned off and another need takes a search.
    Disabled,
    /// No evidence passes the gates.
    NoEvidence,
    /// The source failed to report its version.
    Error,
    /// The evidence is too unlike the need.
    LowConfidence,
    /// The evidence is empty, thin or old.
    LowQuality,
    /// The evidence holds all that is needed.
    Covered,
    /// The evidence holds all that is needed, but is getting old.
    Ageing,
    /// The evidence was found for a similar need.
    Similar,
    /// The person pointed to the earlier results.
    EarlierResults,
    /// The person pointed to the earlier results, but they are too old or do not cover the need.
    EarlierResultsGone,
    /// Reuse would take a question, and the policy says that there is nobody to ask.
    NobodyToAsk,
    /// The person chose the earlier results.
    Accepted,
    /// The person chose a new search, or did not answer in time.
    Declined,
    /// Evidence from the shared store holds all that is needed.
    Shared,
}

/// How well one piece of evidence serves one need. Tier 1 computes it, and tier 2 decides by it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Scores {
    /// The age of the evidence when the turn began.
    pub age: Duration,
    /// Whether the evidence holds what a new search would find.
    pub exact: bool,
    /// Whether the source allows reuse only after a question.
    pub must_ask: bool,
    /// Whether the likeness and the relevance both reach the policy's minimums.
    pub close: bool,
    /// How complete, fresh, relevant and large the evidence is, from 0 to 1.
    pub quality: f64,
    /// The confidence before calibration, from the policy's weights or from the model.
    #[serde(rename = "raw")]
    pub raw_confidence: f64,
    /// The confidence that is compared with the policy's thresholds.
    pub confidence: f64,
    /// For shared evidence, how long the thread had held it when the turn began.
    #[serde(default)]
    pub held_for: Option<Duration>,
    /// Whether this turn took the evidence from the shared store.
    #[serde(default)]
    pub just_borrowed: bool,
}
