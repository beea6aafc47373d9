//! The needs of the present turn, as the state keeps them.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::evidence::EvidenceId;
use super::learning::Answers;
use super::{Action, Decision, Evidence, Metrics};

/// The decisions for the present turn's needs, and the metrics of the whole thread.
///
/// One of your nodes begins each turn by putting [`Plan::next`] in the state. The reuse nodes then
/// revise the decisions, and the node that answers reads them with [`Plan::results`].
///
/// New evidence is identified by the turn's number and the need's position, so the needs must not
/// change between the search and the answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan<N> {
    pub(super) decisions: Vec<Decision<N>>,
    /// Whether the person pointed to "the earlier results" in this turn.
    pub(super) refers_back: bool,
    pub(super) metrics: Metrics,
    #[serde(default)]
    pub(super) answers: Answers,
    /// When tier 2 decided to ask the person in this turn.
    #[serde(default)]
    pub(super) asked_at: Option<SystemTime>,
}

impl<N> Default for Plan<N> {
    fn default() -> Self {
        Self {
            decisions: Vec::new(),
            refers_back: false,
            metrics: Metrics::default(),
            answers: Answers::default(),
            asked_at: None,
        }
    }
}

impl<N> Plan<N> {
    /// Returns the plan for the next turn, which has these needs.
    #[must_use]
    pub fn next(&self, needs: impl IntoIterator<Item = N>) -> Self {
        let mut plan = self.with_needs(needs);
        plan.metrics.turns += 1;
        plan
    }

    /// Returns a new plan for the same turn, with other needs. Only the metrics and what was
    /// learnt from the person's answers carry over.
    #[must_use]
    pub fn with_needs(&self, needs: impl IntoIterator<Item = N>) -> Self {
        Self {
            decisions: needs.into_iter().map(Decision::new).collect(),
            refers_back: false,
            metrics: self.metrics,
            answers: self.answers.clone(),
            asked_at: None,
        }
    }

    /// Says whether the person pointed to "the earlier results". If so, the age of the evidence
    /// decides in place of its scores.
    #[must_use]
    pub fn referring_back(self, refers_back: bool) -> Self {
        Self {
            refers_back,
            ..self
        }
    }

    /// Counts a model call in the metrics: as avoided if a cache answered it, and otherwise as made.
    pub fn count_model_call(&mut self, cached: bool) {
        if cached {
            self.metrics.model_calls_avoided += 1;
        } else {
            self.metrics.model_calls += 1;
        }
    }

    /// Returns one decision for each of the turn's needs, in the order of the needs.
    pub fn decisions(&self) -> &[Decision<N>] {
        &self.decisions
    }

    /// Pairs each decision with the evidence that serves its need, or that is on offer for it.
    ///
    /// A need whose search has not run yet is left out.
    pub fn results<'a, F>(
        &'a self,
        evidence: &'a [Evidence<N, F>],
    ) -> impl Iterator<Item = (&'a Decision<N>, &'a Evidence<N, F>)> {
        let decisions = self.decisions.iter().enumerate();
        decisions.filter_map(|(position, decision)| {
            let id = match decision.action {
                Action::Searched => self.new_evidence_id(position),
                Action::Reused | Action::Asked => decision.best_evidence_id()?,
            };
            let result = evidence.iter().find(|evidence| evidence.id == id)?;
            Some((decision, result))
        })
    }

    /// Sums up the turn's decisions. Returns `None` if the turn has no needs.
    pub fn verdict(&self) -> Option<Verdict> {
        if self.has(Action::Asked) {
            return Some(Verdict::Uncertain);
        }
        match (self.has(Action::Reused), self.has(Action::Searched)) {
            (true, true) => Some(Verdict::PartialReuse),
            (true, false) => Some(Verdict::FullReuse),
            (false, true) => Some(Verdict::NoReuse),
            (false, false) => None,
        }
    }

    /// Returns the thread's counts so far.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Returns whether any need has this action.
    pub(super) fn has(&self, action: Action) -> bool {
        self.decisions
            .iter()
            .any(|decision| decision.action == action)
    }

    /// Returns the id of the evidence that this turn's search for the need at `position` adds.
    pub(super) fn new_evidence_id(&self, position: usize) -> EvidenceId {
        (self.metrics.turns, position)
    }
}

/// The decisions of a whole turn, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Earlier evidence serves every need.
    FullReuse,
    /// Earlier evidence serves some needs, and the others take a search.
    PartialReuse,
    /// Every need takes a search.
    NoReuse,
    /// The person is being asked.
    Uncertain,
}
