//! Which threads to list.

use std::time::SystemTime;

use serde_json::Value as Json;

use super::{Phase, Summary};
use crate::clock::Time;

/// Conditions on threads' summaries, all of which must hold. The default matches every thread.
///
/// ```
/// use stepgraph::{Phase, Query};
///
/// let waiting = Query::new().graph("orders").phase(Phase::Paused).metadata("user", "ada").limit(50);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct Query {
    /// The graph's name.
    pub graph: Option<String>,
    /// The phase.
    pub phase: Option<Phase>,
    /// Entries that the metadata has.
    pub metadata: Vec<(String, Json)>,
    /// Last updated before this time.
    pub updated_before: Option<SystemTime>,
    /// Last updated at this time or later.
    pub updated_since: Option<SystemTime>,
    /// Has a timer or deadline at this time or earlier.
    pub due_by: Option<SystemTime>,
    /// The id sorts after this one.
    pub after: Option<String>,
    /// The most summaries to return.
    pub limit: Option<usize>,
}

impl Query {
    /// Matches every thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only threads of this graph.
    pub fn graph(self, name: impl Into<String>) -> Self {
        Self {
            graph: Some(name.into()),
            ..self
        }
    }

    /// Only threads in this phase.
    pub fn phase(self, phase: Phase) -> Self {
        Self {
            phase: Some(phase),
            ..self
        }
    }

    /// Only threads whose metadata has this entry.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.metadata.push((key.into(), value.into()));
        self
    }

    /// Only threads last updated before `time`.
    pub fn updated_before(self, time: SystemTime) -> Self {
        Self {
            updated_before: Some(time),
            ..self
        }
    }

    /// Only threads last updated at `time` or later.
    pub fn updated_since(self, time: SystemTime) -> Self {
        Self {
            updated_since: Some(time),
            ..self
        }
    }

    /// Only threads with a timer or deadline at `time` or earlier.
    pub fn due_by(self, time: SystemTime) -> Self {
        Self {
            due_by: Some(time),
            ..self
        }
    }

    /// The next page: only threads whose id sorts after `id`.
    pub fn after(self, id: impl Into<String>) -> Self {
        Self {
            after: Some(id.into()),
            ..self
        }
    }

    /// At most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    /// Whether a summary meets every condition but the limit.
    pub fn matches(&self, summary: &Summary) -> bool {
        let has = |(key, wanted): &(String, Json)| {
            summary
                .about
                .metadata
                .get(key)
                .is_some_and(|value| value.to_json() == *wanted)
        };
        self.graph
            .as_deref()
            .is_none_or(|graph| graph == summary.graph())
            && self.phase.is_none_or(|phase| phase == summary.phase)
            && self
                .updated_before
                .is_none_or(|time| summary.updated < time.into())
            && self
                .updated_since
                .is_none_or(|time| summary.updated >= time.into())
            && self
                .due_by
                .is_none_or(|time| summary.wake.is_some_and(|wake| wake <= Time::from(time)))
            && self.after.as_deref().is_none_or(|id| summary.id() > id)
            && self.metadata.iter().all(has)
    }

    /// Filters, sorts and cuts summaries that come in any order.
    pub(crate) fn select(&self, summaries: impl Iterator<Item = Summary>) -> Vec<Summary> {
        let mut found: Vec<_> = summaries.filter(|summary| self.matches(summary)).collect();
        found.sort_by(|a, b| a.id().cmp(b.id()));
        found.truncate(self.limit.unwrap_or(usize::MAX));
        found
    }
}
