//! What one attempt keeps in memory: the keys it has used, the recorded work it has yet to read, its
//! failures and undos, and what it has under way.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use futures_util::task::AtomicWaker;
use tokio::sync::Notify;

use crate::error::Error;
use crate::record::{StoredError, TaskProgress};

/// An attempt's bookkeeping of keys, failures, undos and limits.
///
/// The [`Attempt`](super::Attempt) owns it, behind a lock. It stays empty for a node that records
/// nothing and has recorded nothing.
#[derive(Default)]
pub(super) struct Work {
    pub used_keys: BTreeSet<String>,
    /// The keys of the results that earlier attempts recorded, and that this one has not asked for.
    pub unread: BTreeSet<String>,
    /// New work has to wait until nothing is unread.
    pub is_strict: bool,
    /// The failures that the node has been given since it last began new work.
    pub recent_failures: Vec<(String, StoredError)>,
    /// How many failures have been recorded, and how many of those are known to be durable.
    pub failures_recorded: u64,
    pub failures_flushed: u64,
    /// Whether the node, or one inside it, has waited or looked for signals.
    pub has_waited: bool,
    /// Whether the node or one of its steps has parked the task to wait for a limit.
    pub has_parked_at_limit: bool,
    /// Whether the node has begun a step that has an undo.
    pub has_undo: bool,
    /// In an attempt that unwinds: the `Undo` of each step that the node has passed, by key. The type
    /// is erased because an undo is given a `Step`, which leads back to the attempt.
    pub undos: BTreeMap<String, Box<dyn Any + Send>>,
    /// The error with which the attempt ends, whatever the node does.
    pub abort: Option<Error>,
    /// The budgets of which the node itself holds a permit.
    pub node_budgets: Vec<String>,
    /// One lock for each budget. A step holds it while it stands in that budget's line.
    pub line_locks: BTreeMap<String, Arc<tokio::sync::Mutex<()>>>,
}

impl Work {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        // All else comes about through the use of a key. A lock that is left over does no harm.
        self.used_keys.is_empty()
            && self.unread.is_empty()
            && !self.is_strict
            && !self.has_waited
            && !self.has_parked_at_limit
            && self.node_budgets.is_empty()
    }
}

/// What the node and its driver tell each other while the node is polled, without a lock.
#[derive(Default)]
pub(super) struct Activity {
    /// A `Pause`, or 0 while the attempt is not paused.
    pub pause: AtomicU8,
    /// The node runs only to hand over its undos. It pauses wherever it would begin new work.
    pub is_unwinding: AtomicBool,
    /// A wait in one branch of the node does not keep its other branches from going on.
    pub branches_run_on: AtomicBool,
    /// The steps that wait in place for a retry or a limit.
    pub steps_held_back: AtomicUsize,
    pub steps_in_flight: AtomicUsize,
    pub calls_in_flight: AtomicUsize,
    /// Wakes the branches of the node that wait for its other branches.
    pub changed: Notify,
    /// Wakes the driver when the attempt is paused from another tokio task.
    pub driver_waker: AtomicWaker,
}

impl Activity {
    /// The counts need no reset, since nothing is in flight between two attempts.
    #[inline]
    pub(super) fn reset(&mut self) {
        *self.pause.get_mut() = 0;
        *self.is_unwinding.get_mut() = false;
        *self.branches_run_on.get_mut() = false;
    }
}

/// The keys under which a node that follows its record finds a result.
pub(super) fn recorded_keys(task: &TaskProgress) -> BTreeSet<String> {
    let mut keys: BTreeSet<String> = task.steps.keys().cloned().collect();
    keys.extend(task.failures.keys().cloned());
    keys.extend(task.calls.keys().cloned());
    for (key, wait) in &task.waits {
        if wait.answer.is_some() && !wait.is_parking() {
            keys.insert(wait.group.as_ref().unwrap_or(key).clone());
        }
    }
    keys
}
