//! A run's first write, which makes it the thread's one writer.
//!
//! The write holds the claim and all that the request brings: input, answers or an edit. So either
//! the run has the thread and its input is stored, or nothing has happened.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::admit::Admitted;
use super::driver::Driver;
use super::loaded::LoadedThread;
use super::request::{RunKind, RunRequest};
use crate::checkpoint::Phase;
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Journal, LiveRun};
use crate::machine::TaskResult;
use crate::node::{GraphScope, Jump, NodeId, RunEnv, START};
use crate::record::{Claim, CommitCause, Record, Stop};
use crate::state::State;

/// How often a run reads the thread and tries to claim it. A try can fail with no other run under
/// way, because the last write of a dropped run may land after the thread has been read.
const MAX_TRIES: u32 = 4;

pub(super) enum Claimed<S: State> {
    /// The first write is durable, and the driver is ready to run.
    Run(Box<Driver<S>>),
    /// The thread is done and the request brings nothing, so nothing was written.
    NothingToDo(Box<LoadedThread<S>>),
}

impl<S: State> RunRequest<S> {
    /// `control` is the run's own, through which [`Thread::cancel`](crate::Thread::cancel) stops it.
    pub(super) async fn claim(&mut self, control: &Control) -> Result<Claimed<S>> {
        let mut tries = 1;
        loop {
            let admitted = self.admit().await?;
            if self.has_nothing_to_do(&admitted.thread) {
                return Ok(Claimed::NothingToDo(Box::new(admitted.thread)));
            }
            let previous_writer = admitted.thread.position.summary.tip.writer;
            let driver = self.append_first_records(admitted, control)?;
            match driver.env().journal.flush().await {
                Ok(()) => {
                    if self.options.take_over {
                        LiveRun::cancel(previous_writer);
                    }
                    return Ok(Claimed::Run(driver));
                }
                Err(error) if error.kind() == ErrorKind::Busy && tries < MAX_TRIES => tries += 1,
                Err(error) => return Err(error),
            }
        }
    }

    fn has_nothing_to_do(&self, thread: &LoadedThread<S>) -> bool {
        matches!(self.kind, RunKind::Proceed)
            && thread.position.summary.phase == Phase::Done
            && self.options.at.is_none()
            && self.options.thread_metadata.is_empty()
            && self.options.once.is_none()
            && !self.edits_or_jumps()
    }

    /// Makes the driver, and appends the claim and all that the request brings. Nothing is flushed.
    fn append_first_records(
        &mut self,
        admitted: Admitted<S>,
        control: &Control,
    ) -> Result<Box<Driver<S>>> {
        let needs_snapshot = admitted.thread.needs_snapshot;
        let mut driver = Box::new(self.make_driver(admitted.thread, &admitted.claim, control)?);
        let journal = driver.env().journal.clone();
        if journal.is_stored() {
            if needs_snapshot {
                driver.append_snapshot()?;
            }
            journal.append(Record::Claim(admitted.claim))?;
            for record in admitted.records {
                journal.append(record)?;
            }
        }
        if let Some(update) = admitted.kept_update {
            driver.commit_update(CommitCause::Edit, START.index, update)?;
        }
        self.commit_input(&mut driver)?;
        if !self.runs_nodes() {
            let stop = if self.options.parent.is_some() {
                Stop::Queued
            } else if driver.machine.due.is_empty() {
                Stop::Done
            } else {
                Stop::Edited
            };
            journal.append(Record::Stop(stop))?;
        }
        Ok(driver)
    }

    fn make_driver(
        &self,
        thread: LoadedThread<S>,
        claim: &Claim,
        control: &Control,
    ) -> Result<Driver<S>> {
        let services = &self.graph.services;
        let options = &self.options;
        let settings = &claim.settings;
        let branch = if self.is_stored() {
            thread.execution.branch.into()
        } else {
            OnceLock::new()
        };
        let step = thread.execution.step;
        let is_cancelling = thread.execution.is_cancelling;
        let logs = if self.is_stored() {
            services.logs.clone()
        } else {
            None
        };
        let journal = Journal::new(
            logs.as_ref().map(|logs| logs.checkpointer().clone()),
            thread.position,
            thread.execution,
            options.writer,
            settings.durability,
        );
        let callers_control = options.control.as_ref().unwrap_or(control);
        let env = RunEnv {
            thread: self.thread.clone().unwrap_or_default(),
            branch,
            journal: Arc::new(journal),
            logs,
            settings: settings.clone(),
            clock: services.clock.clone(),
            store: options.store.clone(),
            extensions: options.extensions.clone(),
            events: options.events.clone(),
            controls: [control.clone(), callers_control.clone()],
            concurrency: settings
                .concurrency
                .map(|limit| Semaphore::new(limit.max(1) as usize)),
            spawned: TaskTracker::new(),
            grace_period: services.grace_period,
            rerun_parked: matches!(self.kind, RunKind::Proceed | RunKind::Recover),
            woken: claim.woken,
            reads_back: self.reads_back(),
            is_cancelling: is_cancelling.into(),
            unread: Mutex::default(),
            partial_updates: Mutex::default(),
        };
        let graph = self.graph.topology.clone();
        let scope = GraphScope::root(Arc::new(env), graph.names.clone());
        let steps_left = settings.step_limit.saturating_sub(claim.steps_used);
        let machine = thread.machine?;
        Ok(Driver::new(
            graph,
            scope,
            thread.state,
            machine,
            step,
            steps_left,
        ))
    }

    /// Commits the input, the edit or the jump that the request brings, if any.
    fn commit_input(&mut self, driver: &mut Driver<S>) -> Result<()> {
        // A stored run keeps its input, since it may have to try its claim again.
        let is_stored = self.is_stored();
        match &mut self.kind {
            RunKind::Start(input) if is_stored => {
                driver.commit_update(CommitCause::Input, START.index, input.clone())
            }
            RunKind::Start(input) => {
                driver.commit_update(CommitCause::Input, START.index, std::mem::take(input))
            }
            RunKind::Edit { update, as_node } => {
                let update = update.clone();
                let Some(name) = as_node.clone() else {
                    return driver.commit_update(CommitCause::Edit, START.index, update);
                };
                let node = match name.as_str() {
                    "START" => START.index,
                    name => self.find_node(name)?,
                };
                let cause = CommitCause::EditAs(driver.graph.node(node).name.clone());
                driver.commit_update(cause, node, update)
            }
            _ if !self.options.go_to.is_empty() => self.commit_jump(driver),
            _ => match self.edit.clone() {
                Some(update) => driver.commit_update(CommitCause::Edit, START.index, update),
                None => driver.queue_starting_state(),
            },
        }
    }

    /// Replaces the due tasks with the nodes of [`Run::go_to`](crate::Run::go_to).
    fn commit_jump(&self, driver: &mut Driver<S>) -> Result<()> {
        let mut jumps = Vec::new();
        for name in self.nodes_to_go_to() {
            let index = self.find_node(name)?;
            jumps.push(Jump::Node(NodeId { index, ..START }));
        }
        let update = self.edit.clone().unwrap_or_default();
        let result = TaskResult::jumping(update, jumps);
        driver.superstep.results.push(result);
        let start = driver.graph.node(START.index).name.clone();
        driver.commit(CommitCause::EditAs(start))
    }

    /// Going to `END` adds no task.
    pub(super) fn nodes_to_go_to(&self) -> impl Iterator<Item = &String> {
        self.options.go_to.iter().filter(|name| *name != "END")
    }

    pub(super) fn find_node(&self, name: &str) -> Result<u32> {
        let found = self.graph.topology.find(name);
        found.map_err(|_| Error::usage(format!("the graph has no node `{name}`")))
    }
}
