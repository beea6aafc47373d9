//! What one attempt has done with its task's record: the keys it has used, the recorded work it has
//! yet to read, and the failures and undos that exist only in memory.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::error::Error;
use crate::record::{StoredError, TaskProgress};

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
    /// By budget, the lock that the step holds which stands in that line.
    pub gates: BTreeMap<String, Arc<tokio::sync::Mutex<()>>>,
}

impl Work {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        // All else comes about through the use of a key. A gate that is left over does no harm.
        self.used_keys.is_empty()
            && self.unread.is_empty()
            && !self.is_strict
            && !self.has_waited
            && !self.has_parked_at_limit
            && self.node_budgets.is_empty()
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
