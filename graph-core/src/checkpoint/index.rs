//! The index by which a [`Catalog`](crate::catalog::Catalog) finds threads.
//!
//! For each [term](super::terms), it lists the threads that have it, by creation and by update time.
//! A thread's entry follows from the summaries of three logs, so a back end keeps it up to date in
//! the write that changes one of them. Until the index is built, it is not kept.

use serde::{Deserialize, Serialize};

pub(crate) use super::internal_ids::DETAILS_PREFIX;
use super::internal_ids::{QUEUE_PREFIX, is_internal};
use super::phase::Phase;
use super::summary::Summary;
use super::terms::{self, Term};
use crate::clock::Time;

/// What a thread is doing, with its accepted runs taken into account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activity {
    /// It has a run that has not ended, even one that has yet to begin.
    Busy,
    /// Its last run failed, or its summary is damaged.
    Failed,
    /// It has had no run, or its last run finished or was cancelled.
    Idle,
    /// It waits for an answer, a signal, a child or a timer, or to be told to proceed.
    Paused,
}

impl Activity {
    pub(crate) const ALL: [Self; 4] = [Self::Busy, Self::Failed, Self::Idle, Self::Paused];

    pub(crate) fn term(self) -> Term {
        terms::activity(match self {
            Self::Busy => "busy",
            Self::Failed => "failed",
            Self::Idle => "idle",
            Self::Paused => "paused",
        })
    }
}

/// The time by which a search sorts. Threads with equal times are sorted by id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortBy {
    /// When the thread was created.
    #[default]
    Created,
    /// When it was last updated. A busy thread keeps the place that it had when it became busy.
    Updated,
}

/// Returns the thread that the log `id` is part of, or `None` if the log plays no part in the index.
pub(crate) fn thread_of_log(id: &str) -> Option<&str> {
    if !is_internal(id) {
        return Some(id);
    }
    id.strip_prefix(DETAILS_PREFIX)
        .or_else(|| id.strip_prefix(QUEUE_PREFIX))
}

/// Returns whether a write that takes a log's summary from `old` to `new` may change an entry.
pub(crate) fn may_change_entry(old: &Summary, new: &Summary) -> bool {
    old.phase != new.phase
        || (new.phase != Phase::Running && old.updated != new.updated)
        || old.header.metadata != new.header.metadata
        || old.header.terms != new.header.terms
        || old.graph() != new.graph()
}

/// The summaries of the logs that make up one thread. Any of them may be missing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parts {
    /// The log of its records.
    pub own: Option<Summary>,
    /// The log of its accepted runs.
    pub queue: Option<Summary>,
    pub details: Option<Summary>,
}

impl Parts {
    /// Returns the ids of the thread's logs, in the order of the fields.
    pub(crate) fn ids(thread: &str) -> [String; 3] {
        ["", QUEUE_PREFIX, DETAILS_PREFIX].map(|prefix| format!("{prefix}{thread}"))
    }

    pub(crate) fn add(&mut self, summary: Summary) {
        if summary.id().starts_with(QUEUE_PREFIX) {
            self.queue = Some(summary);
        } else if summary.id().starts_with(DETAILS_PREFIX) {
            self.details = Some(summary);
        } else {
            self.own = Some(summary);
        }
    }

    /// A queue whose runs have all ended does not by itself make the thread exist.
    pub(crate) fn exists(&self) -> bool {
        self.present().next().is_some()
    }

    pub(crate) fn activity(&self) -> Activity {
        if self.open_queue().is_some() {
            return Activity::Busy;
        }
        match self.own.as_ref().map(Summary::phase) {
            Some(phase) if phase.is_unfinished() => Activity::Busy,
            Some(Phase::Paused) => Activity::Paused,
            Some(Phase::Failed) => Activity::Failed,
            _ => Activity::Idle,
        }
    }

    /// The name is empty if the thread has no graph yet.
    pub(crate) fn graph(&self) -> &str {
        let name = self.present().next().map_or("", Summary::graph);
        thread_of_log(name).unwrap_or_default()
    }

    pub(crate) fn created(&self) -> Time {
        let all = [&self.own, &self.queue, &self.details].into_iter();
        let times = all.flatten().map(|summary| summary.header.created);
        times.min().unwrap_or_default()
    }

    pub(crate) fn updated(&self) -> Time {
        let times = self.present().map(|summary| summary.updated);
        times.max().unwrap_or_default()
    }

    /// Returns `None` if the thread does not exist.
    pub(crate) fn entry(&self, thread: &str) -> Option<IndexEntry> {
        if !self.exists() {
            return None;
        }
        let mut all = vec![self.activity().term(), terms::graph(self.graph())];
        if let Some((group, _)) = thread.split_once('/') {
            all.push(terms::group(group));
        }
        if let Some(own) = &self.own {
            all.extend(terms::of_metadata(&own.searchable_metadata()));
            all.extend(own.parent().map(terms::parent));
        }
        if let Some(details) = &self.details {
            all.extend(&details.header.terms);
        }
        all.sort_unstable();
        all.dedup();
        Some(IndexEntry {
            created: self.created(),
            updated: self.updated(),
            terms: all,
        })
    }

    /// The queue, unless all of its runs have ended.
    fn open_queue(&self) -> Option<&Summary> {
        let queue = self.queue.as_ref();
        queue.filter(|queue| queue.phase != Phase::Done)
    }

    /// The summaries that make the thread exist.
    fn present(&self) -> impl Iterator<Item = &Summary> {
        let parts = [self.own.as_ref(), self.open_queue(), self.details.as_ref()];
        parts.into_iter().flatten()
    }
}

/// What the index holds of one thread.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IndexEntry {
    pub created: Time,
    pub updated: Time,
    /// Sorted, and each once.
    pub terms: Vec<Term>,
}

impl IndexEntry {
    pub(crate) fn time(&self, sort_by: SortBy) -> Time {
        match sort_by {
            SortBy::Created => self.created,
            SortBy::Updated => self.updated,
        }
    }

    /// Returns whether this entry can stay in place of `new`. That of a busy thread does not follow
    /// its update time, so that a run moves it only when it begins and when it ends.
    pub(crate) fn may_stand_for(&self, new: &Self) -> bool {
        self.terms == new.terms
            && self.created == new.created
            && (self.updated == new.updated || self.terms.contains(&Activity::Busy.term()))
    }
}

/// A place in the list of a term: a time and a thread's id.
pub(crate) type Position = (Time, String);

/// A condition of a search, which a thread meets if it has any one of the terms.
#[derive(Clone, Debug, Default)]
pub(crate) struct AnyOf {
    pub terms: Vec<Term>,
    /// Those of `terms` that may come from a thread's details, and so may be stored under a key.
    pub secret: Vec<Term>,
}

/// One step of a search: read on in the lists of one condition, and keep the threads that meet all.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct IndexScan {
    /// There is at least one. The lists of the first are read.
    pub(crate) conditions: Vec<AnyOf>,
    pub(crate) sort_by: SortBy,
    pub(crate) is_ascending: bool,
    pub(crate) after: Option<Position>,
    /// How many threads to read.
    pub(crate) limit: usize,
}

/// The result of an [`IndexScan`].
#[doc(hidden)]
#[derive(Debug)]
pub struct IndexPage {
    pub(crate) matches: Vec<Position>,
    /// Where the next scan begins, or `None` if there are no more matches.
    pub(crate) next: Option<Position>,
    /// How many entries the back end read.
    pub entries_read: usize,
}

impl IndexScan {
    /// Returns the terms whose lists are read.
    pub(crate) fn terms(&self) -> &[Term] {
        self.conditions.first().map_or(&[], |first| &first.terms)
    }

    /// Makes the page from the first `limit` threads of each list, with their terms, in any order.
    pub(crate) fn page(&self, mut found: Vec<(Position, Vec<Term>)>) -> IndexPage {
        let entries_read = found.len();
        found.sort_unstable();
        found.dedup_by(|a, b| a.0 == b.0);
        if !self.is_ascending {
            found.reverse();
        }
        found.truncate(self.limit);
        let last = found.get(self.limit - 1);
        let next = last.map(|(position, _)| position.clone());
        found.retain(|(_, terms)| {
            let is_met = |any: &AnyOf| any.terms.iter().any(|term| terms.contains(term));
            self.conditions.iter().all(is_met)
        });
        IndexPage {
            matches: found.into_iter().map(|(position, _)| position).collect(),
            next,
            entries_read,
        }
    }
}
