//! The conditions by which threads are listed.

use std::time::SystemTime;

use serde_json::Value as Json;

use super::internal_ids::{AFTER_INTERNAL_IDS, is_internal};
use super::phase::Phase;
use super::summary::Summary;
use crate::clock::Time;

/// Selects threads by their summaries. A thread must meet every condition that is set, so the
/// default matches every thread.
///
/// stepgraph keeps logs of its own among the threads, whose ids and graphs' names begin with the
/// character U+0001. A query leaves them out unless it names such a graph.
///
/// The fields are public so that a checkpointer can translate them into its database's own query.
/// One that cannot do so calls [`matches`](Self::matches) on each summary.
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
    /// The thread must belong to the graph of this name.
    pub graph: Option<String>,
    /// The thread must be in this phase.
    pub phase: Option<Phase>,
    /// The thread must be a child of the thread with this id.
    pub parent: Option<String>,
    /// The thread's metadata must have each of these keys, with an equal value.
    pub metadata: Vec<(String, Json)>,
    /// The thread's last update must be before this time.
    pub updated_before: Option<SystemTime>,
    /// The thread's last update must be at this time or later.
    pub updated_since: Option<SystemTime>,
    /// The thread must have a timer or deadline at this time or earlier.
    pub due_by: Option<SystemTime>,
    /// The thread's id must sort after this one, in byte order.
    pub after: Option<String>,
    /// A listing returns at most this many summaries.
    pub limit: Option<usize>,
    /// Whether internal logs match, whichever graph the query names.
    pub(crate) includes_internal: bool,
}

impl Query {
    /// Creates a query that matches every thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// Selects the threads of the graph called `name`.
    pub fn graph(self, name: impl Into<String>) -> Self {
        Self {
            graph: Some(name.into()),
            ..self
        }
    }

    /// Selects the threads that are in `phase`.
    pub fn phase(self, phase: Phase) -> Self {
        Self {
            phase: Some(phase),
            ..self
        }
    }

    /// Selects the children of the thread `id`.
    pub fn parent(self, id: impl Into<String>) -> Self {
        Self {
            parent: Some(id.into()),
            ..self
        }
    }

    /// Selects the threads whose metadata has `value` under `key`. Each call adds a condition.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.metadata.push((key.into(), value.into()));
        self
    }

    /// Selects the threads that were last updated before `time`.
    pub fn updated_before(self, time: SystemTime) -> Self {
        Self {
            updated_before: Some(time),
            ..self
        }
    }

    /// Selects the threads that were last updated at `time` or later.
    pub fn updated_since(self, time: SystemTime) -> Self {
        Self {
            updated_since: Some(time),
            ..self
        }
    }

    /// Selects the threads that have a timer or deadline at `time` or earlier.
    pub fn due_by(self, time: SystemTime) -> Self {
        Self {
            due_by: Some(time),
            ..self
        }
    }

    /// Selects the threads whose id sorts after `id`. Pass the last id of one page to get the next.
    pub fn after(self, id: impl Into<String>) -> Self {
        Self {
            after: Some(id.into()),
            ..self
        }
    }

    /// Lists at most `limit` threads.
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    /// Selects internal logs as well as users' threads.
    pub(crate) fn with_internal(self) -> Self {
        Self {
            includes_internal: true,
            ..self
        }
    }

    /// Returns whether `summary` meets every condition. The limit plays no part in this.
    pub fn matches(&self, summary: &Summary) -> bool {
        if let Some(graph) = &self.graph
            && summary.graph() != graph
        {
            return false;
        }
        if let Some(phase) = self.phase
            && summary.phase != phase
        {
            return false;
        }
        if let Some(time) = self.updated_before
            && summary.updated >= Time::from(time)
        {
            return false;
        }
        if let Some(time) = self.updated_since
            && summary.updated < Time::from(time)
        {
            return false;
        }
        if let Some(time) = self.due_by
            && !summary.is_due_by(Time::from(time))
        {
            return false;
        }
        if let Some(id) = &self.after
            && summary.id() <= id.as_str()
        {
            return false;
        }
        if !self.matches_newer_conditions(summary) {
            return false;
        }
        self.metadata
            .iter()
            .all(|(key, value)| summary.has_metadata(key, value))
    }

    /// Returns whether `summary` meets the conditions that a checkpointer written for format 1 does
    /// not know.
    pub(super) fn matches_newer_conditions(&self, summary: &Summary) -> bool {
        if let Some(parent) = &self.parent
            && summary.parent() != Some(parent)
        {
            return false;
        }
        self.admits_internal() || !is_internal(summary.id())
    }

    /// Returns the id after which all matches sort. Starting there skips the internal logs, if the
    /// query leaves them out, without reading any.
    pub(crate) fn lower_bound(&self) -> Option<&str> {
        let after = self.after.as_deref();
        if self.admits_internal() {
            after
        } else {
            after.max(Some(AFTER_INTERNAL_IDS))
        }
    }

    fn admits_internal(&self) -> bool {
        let graph = self.graph.as_deref().unwrap_or_default();
        self.includes_internal || is_internal(graph)
    }

    /// Answers the query from summaries that come in any order: keeps those that match, sorts them
    /// by id, and applies the limit.
    pub(crate) fn select(&self, summaries: impl Iterator<Item = Summary>) -> Vec<Summary> {
        let mut selected: Vec<_> = summaries.filter(|summary| self.matches(summary)).collect();
        selected.sort_by(|a, b| a.id().cmp(b.id()));
        if let Some(limit) = self.limit {
            selected.truncate(limit);
        }
        selected
    }
}
