//! The waits that are pending, and what each is for.

use std::ops::Bound;

use crate::clock::Time;
use crate::record::{Awaited, Path, Progress, Record, TaskProgress, TaskRecord, Wait};
use crate::value::Value;

/// The key of the wait for one alternative of the `first` with the key `group`.
pub(crate) fn alternative_key(group: &str, index: usize) -> String {
    format!("{group}#{index}")
}

/// A wait that has not ended, with the task and key that it belongs to.
#[derive(Clone, Copy)]
pub(crate) struct PendingWait<'a> {
    pub path: &'a Path,
    pub key: &'a str,
    pub wait: &'a Wait,
}

impl<'a> PendingWait<'a> {
    /// The key that the node gave, which the alternatives of one `first` share.
    pub(crate) fn node_key(self) -> &'a str {
        self.wait.group.as_deref().unwrap_or(self.key)
    }

    /// The record that ends this wait with `answer` or, given none, with its default.
    pub(crate) fn end(self, answer: Option<Value>) -> Record {
        self.record(TaskRecord::Answer {
            key: self.key.into(),
            value: answer,
        })
    }

    pub(super) fn record(self, entry: TaskRecord) -> Record {
        let path = self.path.clone();
        Record::Task { path, entry }
    }
}

impl Wait {
    /// The name of the signal that it is for.
    pub(crate) fn signal(&self) -> Option<&str> {
        match &self.awaited {
            Some(Awaited::Signal(name)) => Some(name),
            _ => None,
        }
    }

    /// The id of the child that it is for.
    pub(crate) fn child(&self) -> Option<&str> {
        match &self.awaited {
            Some(Awaited::Child(id)) => Some(id),
            _ => None,
        }
    }

    /// Whether the runtime set it for a retry or a limit, and not the node.
    pub(crate) fn is_parking(&self) -> bool {
        matches!(self.awaited, Some(Awaited::Retry(_) | Awaited::Limit(_)))
    }

    pub(crate) fn expires_at(&self) -> Option<Time> {
        self.deadline.as_ref().map(|deadline| deadline.time)
    }

    pub(super) fn default_answer(&self) -> Option<Value> {
        let deadline = self.deadline.as_ref()?;
        Some(deadline.default.clone())
    }
}

impl TaskProgress {
    /// The waits of the `first` with this key or, if there is none, the lone wait with this key.
    pub(crate) fn waits_at<'a>(
        &'a self,
        key: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Wait)> {
        let prefix = [key, "#"].concat();
        let alternatives = self
            .waits
            .range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded))
            .take_while(move |(other, _)| other.starts_with(&prefix))
            .filter(move |(_, wait)| wait.group.as_deref() == Some(key));
        let lone = self.waits.get_key_value(key);
        let waits = lone.into_iter().chain(alternatives);
        waits.map(|(key, wait)| (key.as_str(), wait))
    }
}

impl Progress {
    /// The waits that have not ended, in the order of their tasks.
    pub(crate) fn pending(&self) -> impl Iterator<Item = PendingWait<'_>> {
        self.tasks.iter().flat_map(pending_of_task)
    }

    /// The pending waits that the task at `path` has under one key.
    pub(crate) fn pending_at<'a>(&'a self, path: &[u32], key: &'a str) -> Vec<PendingWait<'a>> {
        let Some((path, task)) = self.tasks.get_key_value(path) else {
            return Vec::new();
        };
        task.waits_at(key)
            .filter(|(_, wait)| wait.answer.is_none())
            .map(|(key, wait)| PendingWait { path, key, wait })
            .collect()
    }

    /// Whether the task at `path`, or any inside it, has a pending wait.
    pub(crate) fn is_waiting(&self, path: &[u32]) -> bool {
        let mut pending = self.tasks_from(path).flat_map(pending_of_task);
        pending.next().is_some()
    }

    /// Drops the pending waits at and under `path`. A task that runs again sets them anew.
    pub(super) fn withdraw_waits(&mut self, path: &[u32]) {
        let from_path = self.tasks.range_mut(path.to_vec()..);
        for (_, task) in from_path.take_while(|(other, _)| other.starts_with(path)) {
            task.waits.retain(|_, wait| wait.answer.is_some());
            task.parked = false;
        }
    }

    /// Why the unfinished tasks have set signals aside.
    pub(crate) fn refused_signals(&self) -> Vec<String> {
        let reasons = self.tasks.values().flat_map(|task| &task.refused_signals);
        reasons.cloned().collect()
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
}

fn pending_of_task<'a>(
    (path, task): (&'a Path, &'a TaskProgress),
) -> impl Iterator<Item = PendingWait<'a>> {
    task.waits
        .iter()
        .filter(|(_, wait)| wait.answer.is_none())
        .map(move |(key, wait)| PendingWait { path, key, wait })
}
