//! One task, with all that surrounds its attempts. From the outside in: the run's limit on
//! concurrency, the node's error handlers, its undos, its cache, its retries, its limits and its
//! timeout.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use tracing::field::Empty;
use tracing::{Instrument, Level};

use super::call_node::{conclude_attempt, poll_node, task_result};
use super::node_cache::CacheEntry;
use super::unwind::{Unwinder, needs_unwinding};
use crate::clock::within;
use crate::control::StopRequest;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{Failure, NodeSpec, Topology};
use crate::machine::TaskOutcome;
use crate::node::{
    Attempt, Context, Goto, Jump, Next, Payload, RawEvent, Retries, RunEnv, TaskEnd, TaskPosition,
    Topic, UnreadWork, timed_out,
};
use crate::record::Attempts;
use crate::state::State;

/// Runs one task to its outcome. The context that it is given says which task that is.
pub(super) struct TaskRunner<'a, S: State> {
    pub graph: &'a Topology<S>,
    pub state: &'a Arc<S>,
    pub input: Option<&'a Payload>,
    /// False if the task is known to have recorded nothing.
    pub may_have_progress: bool,
    /// Shared by parallel tasks. Once it is set, those that still wait for a permit are skipped.
    pub sibling_failed: Option<&'a AtomicBool>,
}

/// Whether a task of this node needs more than one plain attempt.
#[inline]
pub(super) fn needs_supervision<S: State>(node: &NodeSpec<S>, env: &RunEnv) -> bool {
    node.policy.retry.is_some()
        || node.policy.timeout.is_some()
        || node.is_strict
        || node.cache.is_some()
        || !node.limits.is_empty()
        || !node.handlers.is_empty()
        || env.concurrency.is_some()
        || env.events_for(Topic::Tasks).is_some()
        || tracing::span_enabled!(Level::INFO)
}

impl<S: State> TaskRunner<'_, S> {
    #[inline]
    pub(super) async fn run(self, ctx: &mut Context) -> TaskOutcome<S> {
        if !needs_supervision(self.node(ctx), ctx.env()) && self.unwinding_cause(ctx).is_none() {
            return match self.attempt(ctx).await {
                TaskOutcome::Failed(error) => Box::pin(self.fail(ctx, error)).await,
                outcome => outcome,
            };
        }
        let span = tracing::info_span!(
            "node",
            name = ctx.node(),
            step = ctx.superstep(),
            otel.status_code = Empty,
            "error.type" = Empty,
        );
        let supervised = self.supervise(ctx).instrument(span.clone());
        // Cache keys and the tests of retries and handlers are users' code too, and may panic. The
        // box keeps the future of the plain case small.
        let caught = Box::pin(AssertUnwindSafe(supervised).catch_unwind()).await;
        let outcome = match caught.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
            Ok(outcome) => outcome,
            Err(error) => TaskOutcome::Failed(ctx.attempt.locate(error)),
        };
        if let TaskOutcome::Failed(error) = &outcome {
            error.record_in(&span);
        }
        outcome
    }

    /// Here and below, `Err` is a failure of the runtime, such as a failed write. Unlike a failure of
    /// the node, no retry or handler may hide it.
    async fn supervise(&self, ctx: &mut Context) -> Result<TaskOutcome<S>> {
        let env = ctx.attempt.scope.env.clone();
        let mut _permit = None;
        // A subgraph takes no permit, or it could hold the last one while its own nodes wait for it.
        // For the same reason, the nodes of a called graph work under their caller's.
        if let Some(permits) = &env.concurrency
            && ctx.attempt.scope.call_depth == 0
            && self.node(ctx).as_subgraph().is_none()
        {
            _permit = Some(permits.acquire().await);
            if self.has_sibling_failed() || env.is_requested(StopRequest::Drain) {
                return Ok(TaskOutcome::Skipped);
            }
        }
        let outcome = match self.unwinding_cause(ctx) {
            Some(error) => TaskOutcome::Failed(error),
            None => self.run_unless_cached(ctx).await?,
        };
        match outcome {
            TaskOutcome::Failed(error) => Ok(self.fail(ctx, error).await),
            outcome => Ok(outcome),
        }
    }

    /// Ends a task that has no attempts left: undoes its steps, then offers the error to its handlers.
    pub(super) async fn fail(&self, ctx: &mut Context, error: Error) -> TaskOutcome<S> {
        let unwinder = Unwinder {
            graph: self.graph,
            state: self.state,
            input: self.input,
        };
        // A handler would drop the task's record, and with it all that is still to be undone.
        let must_keep_record = error.leaves_work_in_place()
            && (error.kind() != ErrorKind::Incompatible || needs_unwinding(&ctx.attempt));
        if must_keep_record {
            return self.give_up(error);
        }
        match unwinder.unwind(ctx, &error).await {
            Ok(None) => self.handle_failure(ctx, error),
            Ok(Some(pause)) => TaskOutcome::Paused(pause),
            Err(error) => self.give_up(error),
        }
    }

    /// The error that the task is bound to end with, if its undos have begun.
    #[inline]
    fn unwinding_cause(&self, ctx: &Context) -> Option<Error> {
        if !self.may_have_progress {
            return None;
        }
        let stored = ctx
            .attempt
            .recorded(|progress| progress.unwinding.clone())?;
        Some(ctx.attempt.locate(stored.to_error(None)))
    }

    fn give_up(&self, error: Error) -> TaskOutcome<S> {
        if let Some(flag) = self.sibling_failed {
            flag.store(true, Ordering::Relaxed);
        }
        TaskOutcome::Failed(error)
    }

    /// If one of the node's handlers takes the error, the task finishes with a jump to that handler.
    fn handle_failure(&self, ctx: &Context, error: Error) -> TaskOutcome<S> {
        let mut handlers = self.node(ctx).handlers.iter();
        let Some((_, handler)) = handlers.find(|(takes, _)| takes(&error)) else {
            return self.give_up(error);
        };
        let jump = Jump::Send(*handler, Arc::new(Failure::new(&error)));
        let output = (S::Update::default(), Next::Resolved(Goto(vec![jump])));
        let mut result = task_result(&ctx.attempt, output);
        result.skips_edges = true;
        TaskOutcome::Finished(result)
    }

    async fn run_unless_cached(&self, ctx: &mut Context) -> Result<TaskOutcome<S>> {
        // A task that has run before may hold a person's answer, which other threads must not get.
        if self.may_have_progress
            && let Some(attempts) = ctx
                .attempt
                .recorded(|progress| Some(progress.attempts.clone()))
        {
            return self.run_with_retries(ctx, attempts).await;
        }
        let Some(entry) = CacheEntry::of(self.graph, &ctx.attempt, self.state, self.input)? else {
            return self.run_with_retries(ctx, Attempts::default()).await;
        };
        if let Some(result) = entry.get(&ctx.attempt).await {
            report_start(&ctx.attempt).await;
            report_end(&ctx.attempt, TaskEnd::Cached).await;
            return Ok(TaskOutcome::Finished(result));
        }
        let outcome = self.run_with_retries(ctx, Attempts::default()).await?;
        // A signal that was already waiting is taken without a pause, and is this thread's alone too.
        if let TaskOutcome::Finished(result) = &outcome
            && !ctx.attempt.has_waited()
        {
            entry.put(&ctx.attempt, result).await;
        }
        Ok(outcome)
    }

    async fn run_with_retries(
        &self,
        ctx: &mut Context,
        so_far: Attempts,
    ) -> Result<TaskOutcome<S>> {
        let mut retries = Retries::of_node(self.node(ctx).policy.retry.as_ref(), so_far);
        loop {
            let attempt = match retries.next_attempt(&ctx.attempt).await? {
                Ok(number) => number,
                Err(pause) => return Ok(TaskOutcome::Paused(pause)),
            };
            ctx.begin_attempt(TaskPosition {
                attempt,
                ..ctx.attempt.position
            });
            let outcome = self.attempt_within_limits(ctx).await?;
            let TaskOutcome::Failed(error) = &outcome else {
                return Ok(outcome);
            };
            ctx.env().journal.check_open()?;
            if !retries.after_failure(&ctx.attempt, error).await? {
                return Ok(outcome);
            }
        }
    }

    async fn attempt_within_limits(&self, ctx: &Context) -> Result<TaskOutcome<S>> {
        let limits = self.node(ctx).limits.iter();
        let limits: Vec<_> = limits.map(|limit| limit(self.state)).collect();
        let mut _permits = None;
        if !limits.is_empty() {
            match Box::pin(ctx.attempt.take_node_limits(&limits)).await? {
                Ok(_) if self.has_sibling_failed() => return Ok(TaskOutcome::Skipped),
                Ok(permits) => _permits = Some(permits.start(&ctx.attempt)),
                Err(pause) => return Ok(TaskOutcome::Paused(pause)),
            }
        }
        Ok(self.attempt_with_events(ctx).await)
    }

    async fn attempt_with_events(&self, ctx: &Context) -> TaskOutcome<S> {
        report_start(&ctx.attempt).await;
        let outcome = self.attempt_with_timeout(ctx).await;
        let end = match &outcome {
            TaskOutcome::Finished(_) => TaskEnd::Finished,
            TaskOutcome::Paused(_) | TaskOutcome::Skipped => TaskEnd::Paused,
            TaskOutcome::Failed(error) => TaskEnd::Failed(error.clone()),
        };
        report_end(&ctx.attempt, end).await;
        outcome
    }

    async fn attempt_with_timeout(&self, ctx: &Context) -> TaskOutcome<S> {
        let Some(limit) = self.node(ctx).policy.timeout else {
            return self.attempt(ctx).await;
        };
        if let Some(outcome) = within(&*ctx.env().clock, limit, self.attempt(ctx)).await {
            return outcome;
        }
        ctx.attempt.end();
        match ctx.attempt.paused() {
            // The time ran out during the grace period of a task that had already paused.
            Some(pause) => TaskOutcome::Paused(pause),
            None => TaskOutcome::Failed(ctx.attempt.locate(timed_out(limit))),
        }
    }

    async fn attempt(&self, ctx: &Context) -> TaskOutcome<S> {
        let attempt = &*ctx.attempt;
        let body = match self.graph.body_of(attempt.position.node) {
            Ok(body) => body,
            Err(error) => return TaskOutcome::Failed(error),
        };
        if self.node(ctx).is_strict {
            attempt.let_branches_run_on();
        }
        let is_rerun = self.may_have_progress || attempt.position.attempt > 1;
        // What a subgraph has recorded belongs to its own nodes.
        if is_rerun && body.as_subgraph().is_none() {
            attempt.begin_replay(self.node(ctx).is_strict);
        }
        let mut call = body.call(self.state, self.input, ctx);
        let returned = poll_node(&mut call, attempt, || attempt.paused().is_some()).await;
        let outcome = conclude_attempt(call, returned, attempt).await;
        if is_rerun
            && let TaskOutcome::Finished(_) = outcome
            && let Err(error) = Box::pin(report_unread(attempt)).await
        {
            return TaskOutcome::Failed(attempt.locate(error));
        }
        outcome
    }

    fn node(&self, ctx: &Context) -> &NodeSpec<S> {
        self.graph.node(ctx.attempt.position.node)
    }

    fn has_sibling_failed(&self) -> bool {
        self.sibling_failed
            .is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}

/// Says what a finished attempt has left unread. For a strict node, that is an error.
async fn report_unread(attempt: &Attempt) -> Result<()> {
    let keys = attempt.end_replay()?;
    if keys.is_empty() {
        return Ok(());
    }
    let task = attempt.info();
    tracing::warn!(
        node = task.node,
        ?keys,
        "a task has left recorded work unread"
    );
    let unread = UnreadWork { task, keys };
    attempt.env().unread.lock().push(unread.clone());
    if let Some(events) = attempt.env().events_for(Topic::Tasks) {
        events.send(RawEvent::Unread(unread)).await;
    }
    Ok(())
}

async fn report_start(attempt: &Attempt) {
    if let Some(events) = attempt.env().events_for(Topic::Tasks) {
        events.send(RawEvent::TaskStarted(attempt.info())).await;
    }
}

async fn report_end(attempt: &Attempt, end: TaskEnd) {
    if let Some(events) = attempt.env().events_for(Topic::Tasks) {
        events.send(RawEvent::TaskEnded(attempt.info(), end)).await;
    }
}
