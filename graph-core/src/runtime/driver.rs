//! The one loop that runs a graph's supersteps, at the root and in every subgraph.

use std::sync::Arc;

use tracing::{Instrument, Span};

use super::call_node::{conclude_attempt, poll_node, task_result};
use super::parallel::{ParallelTasks, QueuedTask};
use super::task::{TaskRunner, needs_supervision};
use super::time_slice::TimeSlice;
use crate::control::StopRequest;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::machine::{Breakpoints, Machine, NextAction, Superstep, TaskOutcome};
use crate::node::{Context, GraphScope, Pause, RawEvent, RunEnv, TaskPosition};
use crate::record::{BreakpointHit, Commit, CommitCause, Record};
use crate::state::State;

/// How often the driver checks its time slice. Reading the clock costs as much as a whole superstep on
/// the fast path.
const STEPS_PER_CLOCK_READ: u64 = 8;

/// Runs one graph, superstep after superstep, until nothing is due or it has to stop.
///
/// It owns the graph's state and its [`Machine`]. The machine makes the decisions; the driver runs
/// the nodes, appends to the journal and sends events. `execute` creates the root graph's driver, and
/// a subgraph node creates one for each attempt. What must stay true:
///
/// - The state changes only in [`commit`](Self::commit), when no task is running.
/// - A superstep's tasks begin only after the previous commit is as durable as the run asks for.
/// - A commit's events are sent only after that, too.
///
/// In this file a *step* is a superstep. The steps that a node records with `Context::step` are part
/// of its *progress*: all that the tasks of a superstep have logged before its commit.
pub(super) struct Driver<S: State> {
    pub graph: Arc<Topology<S>>,
    pub scope: Arc<GraphScope>,
    /// Tasks borrow it. A commit changes it in place, or in a copy if someone else still holds it.
    pub state: Arc<S>,
    pub machine: Machine,
    /// The number of supersteps that this graph has committed, in this run and earlier ones.
    pub step: u64,
    /// The outcomes of the tasks since the last commit.
    pub superstep: Superstep<S>,
    /// Whether the log may hold progress of the due tasks. It is false just after a commit, which
    /// spares the driver looking.
    pub may_have_progress: bool,
    /// The breakpoints that are set.
    pub breakpoints: Breakpoints,
    /// The breakpoints that the graph has reached since the last commit.
    pub breakpoint_hit: Option<BreakpointHit>,
    /// In a subgraph that shares its parent's state: all its updates so far, combined. They become
    /// the update of the subgraph's node.
    pub combined_update: Option<S::Update>,
    /// The events of commits that are not durable yet.
    pub unsent_events: Vec<RawEvent>,
    /// The record of the last commit. The next one overwrites it, and so allocates nothing.
    pub reusable_commit: Option<Box<Commit>>,
    /// How many more supersteps the step limit allows.
    pub steps_left: u64,
    /// The context for a superstep's only task. It is reused from one superstep to the next.
    pub ctx: Context,
}

/// Why [`Driver::drive`] returned, if not with an error.
#[derive(Clone, Copy)]
pub(super) enum Halt {
    /// No task is due.
    Done,
    Paused(Pause),
}

impl<S: State> Driver<S> {
    pub(super) fn new(
        graph: Arc<Topology<S>>,
        scope: GraphScope,
        state: Arc<S>,
        machine: Machine,
        step: u64,
        steps_left: u64,
    ) -> Self {
        let breakpoints = Breakpoints::new(&graph, &scope.prefix, &scope.env.settings);
        let scope = Arc::new(scope);
        let ctx = Context::new(scope.clone(), TaskPosition::default());
        Self {
            graph,
            scope,
            state,
            machine,
            step,
            superstep: Superstep::new(),
            may_have_progress: true,
            breakpoints,
            breakpoint_hit: None,
            combined_update: None,
            unsent_events: Vec::new(),
            reusable_commit: None,
            steps_left,
            ctx,
        }
    }

    /// Runs supersteps until the graph halts. After a pause it can be called again.
    ///
    /// The last records are left unflushed and their events unsent, so that the caller can write
    /// them together with its own.
    pub(super) async fn drive(&mut self) -> Result<Halt> {
        let outline = &self.graph.outline;
        let span = match outline.make_span {
            Some(make) => make(&outline.diagram.name, &self.env().thread),
            None => Span::none(),
        };
        let halt = self.run_supersteps().instrument(span.clone()).await;
        halt.inspect_err(|error| error.record_in(&span))
    }

    async fn run_supersteps(&mut self) -> Result<Halt> {
        if self.may_have_progress {
            self.load_breakpoint_hit();
            if self.is_woken_at_breakpoint() {
                return Ok(Halt::Paused(Pause::Waiting));
            }
        }
        let mut time_slice = TimeSlice::begin();
        loop {
            if let Some(halt) = self.plan()? {
                return Ok(halt);
            }
            // This publishes the previous commit. The last one is left to the caller.
            if self.publishing_can_wait() {
                self.publish().await?;
            } else {
                self.env().journal.persist_now()?;
            }
            let pause = if self.can_take_fast_path() {
                self.run_fast_path().await?
            } else {
                // The box keeps this future small.
                Box::pin(self.run_tasks()).await?
            };
            if let Some(pause) = pause {
                self.may_have_progress = true;
                return Ok(Halt::Paused(pause));
            }
            self.commit(CommitCause::Step)?;
            self.steps_left -= 1;
            if self.step.is_multiple_of(STEPS_PER_CLOCK_READ) && time_slice.is_used_up() {
                time_slice.yield_now().await;
            }
        }
    }

    /// Asks the machine whether the next superstep may begin. If not, it returns the reason.
    #[inline]
    fn plan(&mut self) -> Result<Option<Halt>> {
        let action = self.machine.next_action(
            &self.graph,
            &self.breakpoints,
            self.breakpoint_hit.as_ref(),
            self.steps_left > 0,
        );
        match action {
            NextAction::RunTasks if self.env().is_requested(StopRequest::Drain) => {
                Ok(Some(Halt::Paused(Pause::Drained)))
            }
            NextAction::RunTasks => Ok(None),
            NextAction::Finish => Ok(Some(Halt::Done)),
            NextAction::FailAtStepLimit => Err(self.step_limit_error()),
            NextAction::StopAtBreakpoint { before } => {
                let scope = self.scope.path.clone();
                self.scope.append(Record::Breakpoint { scope, before })?;
                self.may_have_progress = true;
                Ok(Some(Halt::Paused(Pause::Waiting)))
            }
        }
    }

    /// Whether publishing the last commit may have to wait, for its write or for the reader of events.
    #[inline]
    fn publishing_can_wait(&self) -> bool {
        self.env().journal.can_wait() || !self.unsent_events.is_empty()
    }

    /// Makes the last commit as durable as the run asks for, and then sends its events.
    #[inline]
    pub(super) async fn publish(&mut self) -> Result<()> {
        self.env().journal.persist().await?;
        if !self.unsent_events.is_empty() {
            self.send_events().await;
        }
        Ok(())
    }

    pub(super) async fn send_events(&mut self) {
        if let Some(sender) = &self.scope.env.events {
            for event in self.unsent_events.drain(..) {
                sender.send(event).await;
            }
        }
    }

    /// Whether the superstep is one new task that needs nothing but a call of its node: it has no
    /// retries, timeout, cache or handler, is not strict, and nobody limits, watches or traces it.
    #[inline]
    fn can_take_fast_path(&self) -> bool {
        let [only] = &self.machine.due[..] else {
            return false;
        };
        !self.may_have_progress && !needs_supervision(self.graph.node(only.node), self.env())
    }

    /// Has the same effect as [`run_tasks`](Self::run_tasks), but polls the node directly. Each layer
    /// of futures between the node and the driver would copy the node's update once more.
    #[inline]
    async fn run_fast_path(&mut self) -> Result<Option<Pause>> {
        self.ctx.begin_attempt(self.position_of(0));
        let outcome = {
            let task = &self.machine.due[0];
            let attempt = &*self.ctx.attempt;
            let body = self.graph.body_of(task.node)?;
            let mut call = body.call(&self.state, task.input.as_ref(), &self.ctx);
            match poll_node(&mut call, attempt, || attempt.paused().is_some()).await {
                Some(Ok(output)) if attempt.paused().is_none() => {
                    attempt.end();
                    self.superstep.results.push(task_result(attempt, output));
                    return Ok(None);
                }
                returned => Box::pin(conclude_attempt(call, returned, attempt)).await,
            }
        };
        Box::pin(self.leave_fast_path(outcome)).await
    }

    /// Ends a superstep whose only task has paused or failed on the fast path.
    async fn leave_fast_path(&mut self, mut outcome: TaskOutcome<S>) -> Result<Option<Pause>> {
        if let TaskOutcome::Failed(error) = outcome {
            let (runner, ctx) = self.runner_of_only_task();
            outcome = runner.fail(ctx, error).await;
        }
        self.superstep.add(0, outcome);
        self.superstep.conclude()
    }

    /// Runs the due tasks that have no result yet. `Ok(None)` means that all now have one.
    async fn run_tasks(&mut self) -> Result<Option<Pause>> {
        let tasks = self.tasks_to_run()?;
        if tasks.len() == 1 && self.machine.due.len() == 1 {
            self.run_only_task().await;
        } else {
            self.run_in_parallel(tasks).await?;
        }
        self.superstep.conclude()
    }

    fn tasks_to_run(&mut self) -> Result<Vec<u32>> {
        if !self.may_have_progress {
            return Ok((0..self.machine.due.len() as u32).collect());
        }
        let env = &self.scope.env;
        env.journal.with_progress(|progress| {
            self.superstep.resume(
                &self.graph,
                &self.machine,
                progress,
                &self.scope.path,
                env.rerun_parked,
            )
        })
    }

    /// Runs a superstep's only task without spawning it. Its result is recorded by the commit.
    async fn run_only_task(&mut self) {
        self.ctx.begin_attempt(self.position_of(0));
        let (runner, ctx) = self.runner_of_only_task();
        let outcome = runner.run(ctx).await;
        self.superstep.add(0, outcome);
    }

    fn runner_of_only_task(&mut self) -> (TaskRunner<'_, S>, &mut Context) {
        let runner = TaskRunner {
            graph: &self.graph,
            state: &self.state,
            input: self.machine.due[0].input.as_ref(),
            may_have_progress: self.may_have_progress,
            sibling_failed: None,
        };
        (runner, &mut self.ctx)
    }

    /// Waits for every task, also after one has failed, so that no finished work is lost.
    async fn run_in_parallel(&mut self, positions: Vec<u32>) -> Result<()> {
        let mut running = positions.len();
        self.superstep.results.reserve(running);
        let tasks = positions.into_iter().map(|task| QueuedTask {
            position: self.position_of(task),
            input: self.machine.due[task as usize].input.clone(),
        });
        let mut workers = ParallelTasks {
            graph: self.graph.clone(),
            state: self.state.clone(),
            scope: self.scope.clone(),
            tasks: tasks.collect(),
            may_have_progress: self.may_have_progress,
            // A clean-up node is given the updates of the tasks that had finished.
            record_results: self.keeps_records() || self.graph.cleanup_node.is_some(),
        }
        .spawn();
        while let Some(outcomes) = workers.next_outcomes().await {
            running -= outcomes.len();
            for (task, outcome) in outcomes {
                self.superstep.add(task, outcome);
            }
            // The results of the last tasks are written together with the commit or the stop.
            if running > 0 {
                self.env().journal.persist().await?;
            }
        }
        if running > 0 {
            // A worker was aborted, as when tokio shuts down. A task's own failure says more.
            self.superstep.conclude()?;
            return Err(Error::new(ErrorKind::Node, "a task was lost").at_step(self.step + 1));
        }
        Ok(())
    }

    /// Ends the attempt of a superstep's only task, after the future of `drive` has been dropped.
    pub(super) fn end_dropped_attempt(&self) {
        self.ctx.attempt.end();
    }

    #[inline]
    pub(super) fn env(&self) -> &Arc<RunEnv> {
        &self.scope.env
    }

    /// Whether commits and results go to the journal. A subgraph's do even with no checkpointer,
    /// because a retry of the subgraph's node goes on from them.
    #[inline]
    pub(super) fn keeps_records(&self) -> bool {
        !self.scope.is_root() || self.env().journal.is_stored()
    }

    fn load_breakpoint_hit(&mut self) {
        let journal = &self.scope.env.journal;
        self.breakpoint_hit =
            journal.with_progress(|progress| progress.breakpoint_at(&self.scope.path));
    }

    /// Only a caller may take a graph past a breakpoint. But a timer or a signal for one subgraph can
    /// wake a run while another stands at one.
    fn is_woken_at_breakpoint(&self) -> bool {
        let hit = self.breakpoint_hit.as_ref();
        self.env().woken && hit.is_some_and(BreakpointHit::names_nodes)
    }

    pub(super) fn position_of(&self, task: u32) -> TaskPosition {
        TaskPosition {
            node: self.machine.due[task as usize].node,
            task,
            superstep: self.step + 1,
            attempt: 1,
        }
    }

    fn step_limit_error(&self) -> Error {
        let settings = &self.env().settings;
        let limit = if self.scope.is_root() {
            settings.step_limit
        } else {
            settings.subgraph_step_limit
        };
        let message = format!("still due after the limit of {limit} supersteps");
        let first_due = self.machine.due.first().map_or(0, |task| task.node);
        Error::new(ErrorKind::StepLimit, message)
            .in_node(self.scope.node_path(first_due), self.step + 1)
    }
}
