//! The last phase of a superstep: merge its results, and record the commit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::driver::Driver;
use super::read_back;
use crate::error::{Error, Result};
use crate::log::CheckpointId;
use crate::machine::{ChangeLog, Machine, TaskResult};
use crate::node::START;
use crate::record::{BreakpointHit, Commit, CommitCause, Fields, Frontier, Name, Record};
use crate::state::{OpLog, State};

impl<S: State> Driver<S> {
    /// Commits an input or an edit, as if `node` had returned it. No task may have a result yet.
    pub(super) fn commit_update(
        &mut self,
        cause: CommitCause,
        node: u32,
        update: S::Update,
    ) -> Result<()> {
        let result = TaskResult::from_update(node, update);
        self.superstep.results.push(result);
        self.commit(cause)
    }

    /// Commits the superstep's results. The record is appended but not flushed.
    #[inline(always)]
    pub(super) fn commit(&mut self, cause: CommitCause) -> Result<()> {
        let results = &self.superstep.results;
        let pause_after = match cause {
            CommitCause::Step => {
                let nodes = results.iter().map(|result| result.node);
                self.breakpoints.after(&self.graph, nodes)
            }
            _ => Vec::new(),
        };
        // Unlike an edit as a node, it takes no superstep and leaves the due tasks as they are.
        let is_plain_edit = matches!(cause, CommitCause::Edit);
        self.machine.current_node = results.first().map_or(START.index, |result| result.node);

        // Reducers and routers are users' code, and may panic.
        let committed = catch_unwind(AssertUnwindSafe(|| {
            if self.keeps_records() || self.env().events.is_some() {
                self.apply_and_report(cause, &pause_after)
            } else {
                self.apply_without_record(&cause)
            }
        }));
        self.superstep.results.clear();
        if let Err(error) = committed.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
            let node = self.scope.node_path(self.machine.current_node);
            return Err(error.in_node(node, self.step + 1));
        }

        if !is_plain_edit {
            self.step += 1;
            self.may_have_progress = false;
            if !pause_after.is_empty() {
                self.breakpoint_hit = Some(BreakpointHit::after(pause_after));
            } else if self.breakpoint_hit.is_some() {
                self.breakpoint_hit = None;
            }
        }
        Ok(())
    }

    /// Appends a snapshot of the root graph.
    pub(super) fn append_snapshot(&self) -> Result<()> {
        let (values, frontier) = self.encode_snapshot()?;
        self.env().journal.append_snapshot(values, frontier)
    }

    /// The commit of a graph that keeps records, or whose run is streamed.
    fn apply_and_report(&mut self, cause: CommitCause, pause_after: &[Name]) -> Result<()> {
        // Merging moves the updates into the state, so whatever needs a copy of them comes first.
        let update_events = self.update_events()?;
        if let Some(combined) = &mut self.combined_update {
            for result in &self.superstep.results {
                self.graph.schema.combine(combined, result.update.clone());
            }
        }
        let superstep = self.step + u64::from(cause != CommitCause::Edit);
        let mut checkpoint = None;
        if self.keeps_records() {
            let commit = self.apply_into_record(cause, pause_after)?;
            if self.env().reads_back {
                read_back::check_commit(&self.graph, &commit)?;
            }
            checkpoint = self.append_commit(commit)?;
        } else {
            self.apply_without_record(&cause)?;
        }
        if self.env().events.is_some() {
            self.queue_events(update_events, checkpoint, superstep)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn apply_without_record(&mut self, cause: &CommitCause) -> Result<()> {
        self.env().journal.clear_progress();
        self.apply(cause, None)
    }

    /// Hands the results to the machine, which merges them and works out what is due next.
    #[inline(always)]
    fn apply(&mut self, cause: &CommitCause, mut log: Option<&mut ChangeLog>) -> Result<()> {
        let state = Arc::make_mut(&mut self.state);
        let results = &mut self.superstep.results;
        match cause {
            CommitCause::Edit => {
                return self.machine.merge(&self.graph, state, &mut results[0], log);
            }
            CommitCause::Input if self.scope.is_root() => {
                let ops = log.as_mut().and_then(|log| log.ops.as_mut());
                self.graph.schema.reset_per_run(state, ops)?;
            }
            CommitCause::EditAs(_) => self.machine.is_cleaning_up = false,
            CommitCause::Cancel => {
                self.machine = Machine::default();
                self.machine.is_cleaning_up = true;
            }
            CommitCause::Input | CommitCause::Step => {}
        }
        self.machine.commit(&self.graph, state, results, log)
    }

    /// Applies the results, and returns the record that says what happened. Its `writes` are what the
    /// node returned, and its `ops` what the reducers made of that, which lets a reader do without them.
    #[inline]
    fn apply_into_record(
        &mut self,
        cause: CommitCause,
        pause_after: &[Name],
    ) -> Result<Box<Commit>> {
        let mut commit = match self.reusable_commit.take() {
            Some(earlier) => earlier,
            None => Box::new(Commit::empty(self.scope.path.clone())),
        };
        if let [only] = &self.superstep.results[..] {
            let writes = commit.writes.get_or_insert_default();
            self.graph.schema.encode_update_into(&only.update, writes)?;
        } else {
            // Parallel tasks have recorded their updates themselves.
            commit.writes = None;
        }

        let mut log = ChangeLog::default();
        if self.scope.is_root() {
            log.ops = Some(OpLog::reusing(std::mem::take(&mut commit.ops)));
        }
        self.apply(&cause, Some(&mut log))?;
        if let Some(ops) = &mut log.ops {
            self.graph
                .schema
                .finish_ops(&self.state, ops, &mut commit.ops)?;
        }

        commit.due.clear();
        if cause != CommitCause::Edit {
            self.machine.store_due(&self.graph, &mut commit.due)?;
        }
        commit.time = self.env().now();
        commit.cause = cause;
        commit.frontier_changes = log.frontier;
        // There is seldom a breakpoint, and the test costs less than the copy.
        if !pause_after.is_empty() || !commit.pause_after.is_empty() {
            commit.pause_after = pause_after.to_vec();
        }
        Ok(commit)
    }

    /// Returns the new checkpoint. The commits of a subgraph are not checkpoints.
    #[inline]
    fn append_commit(&mut self, mut commit: Box<Commit>) -> Result<Option<CheckpointId>> {
        if !self.scope.is_root() {
            self.scope.append(Record::Commit(*commit))?;
            return Ok(None);
        }
        let journal = &self.scope.env.journal;
        let committed = journal.append_root_commit(&mut commit)?;
        self.reusable_commit = Some(commit);
        if self.step == 0 {
            // A thread's first input is all of its state, so a snapshot would only repeat it.
            journal.postpone_snapshot();
        } else if committed.snapshot_is_due
            && let Err(error) = self.offer_snapshot()
        {
            // Without the snapshot the log is still whole, only slower to read.
            tracing::warn!(%error, "the snapshot was left out");
            journal.postpone_snapshot();
        }
        Ok(Some(committed.checkpoint))
    }

    /// Gives the journal a snapshot, which it appends only if that is worth its size.
    fn offer_snapshot(&self) -> Result<()> {
        let (values, frontier) = self.encode_snapshot()?;
        self.env().journal.offer_snapshot(values, frontier)
    }

    fn encode_snapshot(&self) -> Result<(Fields, Frontier)> {
        let schema = &self.graph.schema;
        let values = schema.encode_to_store(&self.state, self.env().reads_back)?;
        let frontier = self.machine.store(&self.graph)?;
        Ok((values, frontier))
    }
}
