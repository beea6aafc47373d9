//! What is left to undo or to clean up, and what a cancel keeps.

use crate::error::{Error, ErrorKind, Result};
use crate::record::{Execution, Progress, TaskProgress, Writes};

impl Execution {
    /// Fails if dropping the progress would drop an undo or a clean-up with it.
    pub(crate) fn check_nothing_to_undo(&self) -> Result<()> {
        let message = if self.is_cancelling {
            "has not finished cleaning up after a cancel; proceed, or use `discard_pending`"
        } else if self.progress.needs_unwinding(&[], false) {
            "has steps that could still be undone; proceed, cancel, or use `discard_pending`"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Pending, message))
    }

    /// The same check for taking runs back, which has no way to discard what is pending.
    pub(crate) fn check_may_take_back(&self) -> Result<()> {
        self.check_nothing_to_undo().map_err(|_| {
            let message =
                "cannot be taken back until its steps are undone and its clean-up has finished";
            Error::new(ErrorKind::Pending, message)
        })
    }

    /// Whether cancelling the thread takes its graph's code.
    pub(crate) fn needs_cleanup(&self) -> bool {
        let cleans_up = self.claim.as_ref().is_some_and(|claim| claim.cleans_up);
        cleans_up || self.progress.needs_unwinding(&[], true)
    }
}

impl Progress {
    /// Whether a step at or under `path` is still to be undone. After a cancel, a subgraph or a
    /// called graph that has yet to clean up counts too.
    pub(crate) fn needs_unwinding(&self, path: &[u32], is_cancelling: bool) -> bool {
        self.tasks_from(path)
            .any(|(_, task)| task.needs_unwinding(is_cancelling))
    }

    /// As [`needs_unwinding`](Self::needs_unwinding), but without the steps of the task itself.
    pub(crate) fn needs_unwinding_inside(&self, path: &[u32], is_cancelling: bool) -> bool {
        self.tasks_from(path).any(|(other, task)| {
            if other.len() == path.len() {
                is_cancelling && task.has_cleanup_ahead()
            } else {
                task.needs_unwinding(is_cancelling)
            }
        })
    }

    /// Whether the task at `path` is one of the graph at `scope`, or of a subgraph that shares its state.
    pub(crate) fn shares_state(&self, scope: &[u32], path: &[u32]) -> bool {
        let is_shared = |depth| {
            let subgraph = self.subgraph(&path[..depth]);
            subgraph.is_some_and(|subgraph| subgraph.start.is_none())
        };
        path.len() > scope.len()
            && path.starts_with(scope)
            && (scope.len() + 1..path.len()).all(is_shared)
    }

    /// The updates that the superstep under way at `scope` has produced so far, in merge order: those
    /// of its finished tasks, and those inside subgraphs that share its state.
    pub(crate) fn finished_updates<'a>(&'a self, scope: &'a [u32]) -> Vec<Writes> {
        let mut updates = Vec::new();
        for (position, task) in self.tasks_of(scope) {
            if let Some(result) = &task.result {
                updates.push(result.writes.clone());
            } else if let Some(subgraph) = &task.subgraph
                && subgraph.start.is_none()
            {
                updates.push(subgraph.writes.clone());
                updates.extend(self.finished_updates(&[scope, &[position]].concat()));
            }
        }
        updates.retain(|writes| !writes.is_empty());
        updates
    }
}

impl TaskProgress {
    fn needs_unwinding(&self, is_cancelling: bool) -> bool {
        !self.undos.is_empty() || (is_cancelling && self.has_cleanup_ahead())
    }

    /// Whether it runs a graph that has a clean-up node, and that has not ended.
    fn has_cleanup_ahead(&self) -> bool {
        let subgraph = self.subgraph.as_ref();
        subgraph.is_some_and(|subgraph| subgraph.cleans_up && !subgraph.frontier.due.is_empty())
    }
}
