//! What a graph does once it has been cancelled: it unwinds its unfinished tasks, keeps the updates
//! that had finished, and runs its clean-up node.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::driver::{Driver, Halt};
use super::unwind::Unwinder;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::machine::{Superstep, TaskResult};
use crate::node::{Jump, PartialUpdate, Pause, START};
use crate::record::{CommitCause, Writes};
use crate::state::State;

impl<S: State> Driver<S> {
    /// Forgets the superstep that a cancel has cut off. What its tasks had finished is in the log.
    pub(super) fn restart_for_cleanup(&mut self) {
        self.superstep = Superstep::new();
        self.may_have_progress = true;
        self.steps_left = self.env().settings.step_limit;
    }

    /// Gives the graph up for good: because its thread was cancelled, or the task around it has failed.
    pub(super) async fn unwind(&mut self) -> Result<Halt> {
        if self.machine.is_cleaning_up {
            return self.drive().await;
        }
        if let Some(pause) = self.unwind_tasks().await? {
            return Ok(Halt::Paused(pause));
        }
        if !self.env().is_cancelling() || self.machine.due.is_empty() {
            return Ok(Halt::Done);
        }
        let partial_updates = self.take_partial_updates();
        // An update from a subgraph has to follow those that the subgraph had finished.
        let is_from_subgraph = partial_updates.iter().any(|partial| partial.path.len() > 1);
        let partial_writes = self.encode_partial_updates(partial_updates)?;
        if self.graph.cleanup_node.is_none() && self.scope.is_root() && !is_from_subgraph {
            // The graph's tasks stay due, so that it can be told to proceed.
            self.commit_as_edit(&partial_writes)?;
            return Ok(Halt::Done);
        }
        self.commit_cancel(partial_writes)?;
        self.drive().await
    }

    /// Undoes the steps of the due tasks that have not finished, from the last task to the first.
    pub(super) async fn unwind_tasks(&mut self) -> Result<Option<Pause>> {
        let cause = Error::new(
            ErrorKind::Cancelled,
            "was stopped, and its steps were undone",
        );
        let mut pause = None;
        for task in (0..self.machine.due.len() as u32).rev() {
            self.ctx.begin_attempt(self.position_of(task));
            let unwinder = Unwinder {
                graph: &self.graph,
                state: &self.state,
                input: self.machine.due[task as usize].input.as_ref(),
            };
            pause = pause.max(unwinder.unwind(&mut self.ctx, &cause).await?);
        }
        Ok(pause)
    }

    /// Takes what the dropped tasks want kept in this graph's state, in the order of the tasks.
    fn take_partial_updates(&self) -> Vec<PartialUpdate> {
        let env = self.env();
        let is_ours = |partial: &mut PartialUpdate| {
            env.journal
                .with_progress(|progress| progress.shares_state(&self.scope.path, &partial.path))
        };
        let mut ours: Vec<_> = env.partial_updates.lock().extract_if(.., is_ours).collect();
        ours.sort_by(|a, b| a.path.cmp(&b.path));
        ours
    }

    fn encode_partial_updates(&self, partial_updates: Vec<PartialUpdate>) -> Result<Vec<Writes>> {
        let mut updates = Vec::new();
        for partial in partial_updates {
            let Some(update) = partial.update.downcast_ref::<S::Update>() else {
                let message = "`keep_on_cancel` was given an update of another state";
                return Err(Error::usage(message));
            };
            let mut writes = Writes::new();
            self.graph.schema.encode_update_into(update, &mut writes)?;
            updates.push(writes);
        }
        Ok(updates)
    }

    fn commit_as_edit(&mut self, updates: &[Writes]) -> Result<()> {
        let Some(update) = combine_finished(&self.graph, &self.state, updates) else {
            return Ok(());
        };
        self.superstep = Superstep::new();
        self.commit_update(CommitCause::Edit, START.index, update)
    }

    /// Commits what had finished and then `partial_writes`, and makes the clean-up node due in place of
    /// all else.
    fn commit_cancel(&mut self, partial_writes: Vec<Writes>) -> Result<()> {
        let journal = &self.env().journal;
        let mut finished =
            journal.with_progress(|progress| progress.finished_updates(&self.scope.path));
        finished.extend(partial_writes);
        let update = combine_finished(&self.graph, &self.state, &finished).unwrap_or_default();
        let jumps = match self.graph.cleanup_node {
            Some(node) => vec![Jump::Node(node)],
            None => Vec::new(),
        };
        let result = TaskResult::jumping(update, jumps);
        self.superstep = Superstep::new();
        self.superstep.results.push(result);
        self.commit(CommitCause::Cancel)
    }
}

/// Combines the updates of a cancelled superstep into one. A later one wins where two replace a field.
///
/// An update that the state refuses is left out, since it would otherwise block the thread for good.
pub(super) fn combine_finished<S: State>(
    graph: &Topology<S>,
    state: &S,
    finished: &[Writes],
) -> Option<S::Update> {
    if finished.is_empty() {
        return None;
    }
    let schema = &graph.schema;
    let mut trial = state.clone();
    let mut combined = S::Update::default();
    for writes in finished {
        let tried = catch_unwind(AssertUnwindSafe(|| {
            let update = schema.decode_update(writes)?;
            schema.apply(&mut trial, &mut update.clone(), None)?;
            Ok(update)
        }));
        match tried.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
            Ok(update) => schema.combine(&mut combined, update),
            Err(error) => tracing::warn!(%error, "an update of a cancelled superstep was left out"),
        }
    }
    Some(combined)
}
