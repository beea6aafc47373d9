//! Undoing the steps of a task that has failed for good or was cancelled.
//!
//! First the decision is made durable, so that the task never does new work again. Then the node
//! runs over its record once more, which hands over its undos and unwinds the graphs that it has
//! under way. Last, the undos run as steps. A crash at any point leads back to the same procedure.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::call_node::poll_node;
use crate::error::{Error, ErrorKind, NodeResult, Result};
use crate::graph::{Output, Topology};
use crate::node::{Attempt, Context, Pause, Payload, REPLAY_PATIENCE, list_keys};
use crate::record::{StoredError, TaskRecord};
use crate::state::State;

/// What it takes to run a task's node again. The context that it is given says which task that is.
pub(super) struct Unwinder<'a, S: State> {
    pub graph: &'a Topology<S>,
    pub state: &'a Arc<S>,
    pub input: Option<&'a Payload>,
}

/// Whether the task, or anything under way inside it, has something to undo or to clean up.
pub(super) fn needs_unwinding(attempt: &Attempt) -> bool {
    let env = attempt.env();
    let path = attempt.path();
    env.journal
        .with_progress(|progress| progress.needs_unwinding(&path, env.is_cancelling()))
}

impl<S: State> Unwinder<'_, S> {
    /// Undoes what there is to undo, after which the task always ends with `cause`. It returns a
    /// reason if the task has to pause before it is through.
    pub(super) async fn unwind(&self, ctx: &mut Context, cause: &Error) -> Result<Option<Pause>> {
        if !needs_unwinding(&ctx.attempt) {
            return Ok(None);
        }
        let has_begun = ctx
            .attempt
            .recorded(|progress| Some(progress.unwinding.is_some()));
        if has_begun != Some(true) {
            let entry = TaskRecord::Unwinding(StoredError::new(cause));
            ctx.attempt.record_after_end(entry)?;
        }
        ctx.attempt.flush().await?;

        let unwound = self.replay_and_undo(ctx).await;
        ctx.attempt.end();
        ctx.env().journal.check_open()?;
        unwound.map_err(|error| match error.kind() {
            ErrorKind::Undo => ctx.attempt.locate(error),
            _ => {
                let subject = format!("after \"{}\", cannot undo", cause.reason());
                ctx.attempt
                    .locate(error.with_subject(subject).with_kind(ErrorKind::Undo))
            }
        })
    }

    async fn replay_and_undo(&self, ctx: &mut Context) -> Result<Option<Pause>> {
        let position = ctx.attempt.position;
        ctx.begin_attempt(position);
        ctx.attempt.begin_unwinding();
        if let Some(pause) = self.replay(ctx).await? {
            return Ok(Some(pause));
        }
        let undos = ctx.attempt.take_undos();
        ctx.attempt.end();

        ctx.begin_attempt(position);
        let ctx = &*ctx;
        let mut undo_all: BoxFuture<'_, NodeResult<()>> =
            Box::pin(async move { Ok(ctx.run_undos(undos).await?) });
        let attempt = &*ctx.attempt;
        match poll_node(&mut undo_all, attempt, || attempt.paused().is_some()).await {
            Some(undone) => undone.map(|()| None).map_err(Error::from_user),
            None => Ok(attempt.paused()),
        }
    }

    /// Runs the node until it has handed over every undo, and all inside it is unwound.
    async fn replay(&self, ctx: &Context) -> Result<Option<Pause>> {
        let attempt = &*ctx.attempt;
        let body = self.graph.body_of(attempt.position.node)?;
        let mut call = body.call(self.state, self.input, ctx);
        let returned = poll_until_stuck::<S>(&mut call, attempt).await;
        drop(call);
        if let Some(error) = attempt.take_abort() {
            return Err(error);
        }
        if is_replay_complete(attempt) {
            return Ok(None);
        }
        if let Some(pause) = required_pause(attempt) {
            return Ok(Some(pause));
        }
        if let Some(Err(error)) = returned {
            return Err(Error::from_user(error).with_subject("the node fails before its steps"));
        }
        let message = match &attempt.missing_undos()[..] {
            [] => "the node no longer comes to a call that is under way".into(),
            missing => format!("the node no longer comes to {}", list_keys(missing)),
        };
        Err(Error::new(ErrorKind::Diverged, message))
    }
}

/// Polls the node until the replay is complete, or the node has returned or can get no further.
async fn poll_until_stuck<S: State>(
    call: &mut BoxFuture<'_, NodeResult<Output<S>>>,
    attempt: &Attempt,
) -> Option<NodeResult<Output<S>>> {
    let is_idle = || !attempt.has_work_in_flight();
    loop {
        if let Some(returned) = poll_node(call, attempt, is_idle).await {
            return Some(returned);
        }
        if is_replay_complete(attempt) || attempt.is_aborted() || required_pause(attempt).is_some()
        {
            return None;
        }
        // The node awaits something outside its steps. If a branch of it has already come to the end
        // of its record, that is most likely all there is to it.
        let was_paused = attempt.paused().is_some();
        let patience = if was_paused {
            REPLAY_PATIENCE
        } else {
            attempt.env().grace_period
        };
        let has_moved = || {
            !is_idle() || attempt.paused().is_some() != was_paused || is_replay_complete(attempt)
        };
        match tokio::time::timeout(patience, poll_node(call, attempt, has_moved)).await {
            Ok(None) => {}
            Ok(returned) => return returned,
            Err(_) => return None,
        }
    }
}

/// Whether the node has handed over every undo, and all inside it is unwound.
fn is_replay_complete(attempt: &Attempt) -> bool {
    let env = attempt.env();
    let path = attempt.path();
    let has_more_inside = env
        .journal
        .with_progress(|progress| progress.needs_unwinding_inside(&path, env.is_cancelling()));
    !has_more_inside && attempt.missing_undos().is_empty()
}

/// An attempt that unwinds also pauses where its record ends. It truly has to pause only for a drain,
/// or for a wait of the unwinding itself, since all earlier waits have been withdrawn.
fn required_pause(attempt: &Attempt) -> Option<Pause> {
    let journal = &attempt.env().journal;
    let is_waiting = journal.with_progress(|progress| progress.is_waiting(&attempt.path()));
    attempt
        .paused()
        .filter(|pause| *pause == Pause::Drained || is_waiting)
}
