//! What the reuse nodes keep in the state.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use stepgraph::{Data, Identified};

use super::grounds::Scores;
use super::{Action, Metrics, Reason};

/// The result of one search.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence<N, F> {
    /// The turn, and the need's position in it.
    pub(super) id: (u64, usize),
    /// What was searched for.
    pub need: N,
    /// What was found, or why nothing was.
    pub found: Result<F, String>,
    /// When.
    pub time: SystemTime,
    /// How long the search took.
    pub took: Duration,
    /// The source's version.
    pub version: String,
}

impl<N, F> Evidence<N, F> {
    /// The turn that searched, from 1.
    pub fn turn(&self) -> u64 {
        self.id.0
    }
}

impl<N: Data, F: Data> Identified for Evidence<N, F> {
    type Id = (u64, usize);

    fn id(&self) -> &Self::Id {
        &self.id
    }
}

/// What a whole turn comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing is searched for.
    FullReuse,
    /// Some needs are.
    PartialReuse,
    /// All are.
    NoReuse,
    /// The person is being asked.
    Uncertain,
}

/// One need, and what was decided for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision<N> {
    /// The need.
    pub need: N,
    /// What becomes of it.
    pub action: Action,
    /// Why.
    pub reason: Reason,
    pub(super) best: Option<((u64, usize), Scores)>,
}

impl<N> Decision<N> {
    /// The confidence in the best evidence, calibrated if it is inexact; 0 with none.
    pub fn confidence(&self) -> f64 {
        self.best
            .as_ref()
            .map_or(0.0, |(_, scores)| scores.confidence)
    }

    /// The age of the best evidence when the turn began.
    pub fn age(&self) -> Option<Duration> {
        self.best.as_ref().map(|(_, scores)| scores.age)
    }

    /// Whether evidence for a different need stands in, which an answer has to say.
    pub fn is_inexact(&self) -> bool {
        self.action != Action::Searched
            && self.best.as_ref().is_some_and(|(_, scores)| !scores.exact)
    }
}

/// The present turn's needs, and the thread's metrics.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan<N> {
    pub(super) decisions: Vec<Decision<N>>,
    pub(super) refers_back: bool,
    pub(super) metrics: Metrics,
}

impl<N> Default for Plan<N> {
    fn default() -> Self {
        Self {
            decisions: Vec::new(),
            refers_back: false,
            metrics: Metrics::default(),
        }
    }
}

impl<N> Plan<N> {
    /// The plan of the next turn.
    #[must_use]
    pub fn next(&self, needs: impl IntoIterator<Item = N>) -> Self {
        Self {
            metrics: Metrics {
                turns: self.metrics.turns + 1,
                ..self.metrics
            },
            ..self.with_needs(needs)
        }
    }

    /// The plan of the same turn, with other needs.
    #[must_use]
    pub fn with_needs(&self, needs: impl IntoIterator<Item = N>) -> Self {
        let open = |need| Decision {
            need,
            action: Action::Searched,
            reason: Reason::NoEvidence,
            best: None,
        };
        Self {
            decisions: needs.into_iter().map(open).collect(),
            refers_back: false,
            metrics: self.metrics,
        }
    }

    /// Says whether the person points to "the earlier results", which then outweighs the scores.
    #[must_use]
    pub fn referring_back(self, refers_back: bool) -> Self {
        Self {
            refers_back,
            ..self
        }
    }

    /// Counts a model call that was made for the turn, or that a cache answered.
    pub fn count_model_call(&mut self, cached: bool) {
        *if cached {
            &mut self.metrics.model_calls_avoided
        } else {
            &mut self.metrics.model_calls
        } += 1;
    }

    /// The turn's needs.
    pub fn decisions(&self) -> &[Decision<N>] {
        &self.decisions
    }

    /// Each need with the evidence that serves it, or that is on offer for it.
    pub fn results<'a, F>(
        &'a self,
        evidence: &'a [Evidence<N, F>],
    ) -> impl Iterator<Item = (&'a Decision<N>, &'a Evidence<N, F>)> {
        self.decisions
            .iter()
            .enumerate()
            .filter_map(|(position, decision)| {
                let id = match decision.action {
                    Action::Searched => (self.metrics.turns, position),
                    _ => decision.best.as_ref()?.0,
                };
                Some((
                    decision,
                    evidence.iter().find(|evidence| evidence.id == id)?,
                ))
            })
    }

    /// `None` if the turn has no needs.
    pub fn verdict(&self) -> Option<Verdict> {
        match [Action::Asked, Action::Reused, Action::Searched].map(|action| self.has(action)) {
            [true, ..] => Some(Verdict::Uncertain),
            [_, true, true] => Some(Verdict::PartialReuse),
            [_, true, false] => Some(Verdict::FullReuse),
            [_, false, searched] => searched.then_some(Verdict::NoReuse),
        }
    }

    /// The thread's counts so far.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    pub(super) fn has(&self, action: Action) -> bool {
        self.decisions
            .iter()
            .any(|decision| decision.action == action)
    }
}
