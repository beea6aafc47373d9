//! Pending questions and timers, and when they expire.

use crate::clock::Time;
use crate::record::{Path, Progress, Record, TaskRecord, Wait};
use crate::value::Value;

/// A question or timer that has not ended, with the task and key that it belongs to.
#[derive(Clone, Copy)]
pub(crate) struct PendingWait<'a> {
    pub path: &'a Path,
    pub key: &'a str,
    pub wait: &'a Wait,
}

impl PendingWait<'_> {
    /// The record that ends this wait with `answer` or, given none, with its default.
    pub(crate) fn end(self, answer: Option<Value>) -> Record {
        Record::Task {
            path: self.path.clone(),
            entry: TaskRecord::Answer {
                key: self.key.into(),
                value: answer,
            },
        }
    }
}

impl Wait {
    pub(crate) fn expires_at(&self) -> Option<Time> {
        self.deadline.as_ref().map(|deadline| deadline.time)
    }

    pub(crate) fn has_expired(&self, now: Time) -> bool {
        self.expires_at().is_some_and(|time| time <= now)
    }

    pub(super) fn default_answer(&self) -> Option<Value> {
        let deadline = self.deadline.as_ref()?;
        Some(deadline.default.clone())
    }
}

impl Progress {
    /// The questions and timers that have not ended, in the order of their tasks.
    pub(crate) fn pending(&self) -> impl Iterator<Item = PendingWait<'_>> {
        self.tasks.iter().flat_map(|(path, task)| {
            task.waits
                .iter()
                .filter(|(_, wait)| wait.answer.is_none())
                .map(move |(key, wait)| PendingWait { path, key, wait })
        })
    }

    pub(crate) fn has_pending_question(&self) -> bool {
        self.pending()
            .any(|pending| pending.wait.question.is_some())
    }

    /// The earliest deadline of any pending wait.
    pub(crate) fn wake_at(&self) -> Option<Time> {
        self.pending()
            .filter_map(|pending| pending.wait.expires_at())
            .min()
    }

    /// The records that end every wait whose deadline has come.
    pub(crate) fn expiries(&self, now: Time) -> Vec<Record> {
        self.pending()
            .filter(|pending| pending.wait.has_expired(now))
            .map(|pending| pending.end(None))
            .collect()
    }
}
