//! One attempt at a task: polling the node's future until it returns, pauses or panics.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;

use futures_util::future::BoxFuture;

use crate::clock::within;
use crate::error::{Error, NodeResult};
use crate::graph::Output;
use crate::machine::{TaskOutcome, TaskResult};
use crate::node::{Attempt, Pause};
use crate::state::State;

/// Polls `call` to its end. If `give_up` holds while it is pending, this returns `None` instead.
/// A panic becomes the node's error.
#[inline]
pub(super) fn poll_node<T>(
    call: &mut BoxFuture<'_, NodeResult<T>>,
    attempt: &Attempt,
    give_up: impl Fn() -> bool,
) -> impl Future<Output = Option<NodeResult<T>>> {
    poll_fn(
        move |cx| match catch_unwind(AssertUnwindSafe(|| call.as_mut().poll(cx))) {
            Ok(Poll::Ready(result)) => Poll::Ready(Some(result)),
            Ok(Poll::Pending) => {
                attempt.wake_on_pause(cx.waker());
                if give_up() {
                    Poll::Ready(None)
                } else {
                    Poll::Pending
                }
            }
            Err(panic) => Poll::Ready(Some(Err(Error::from_panic(panic).into()))),
        },
    )
}

/// Ends an attempt whose node has returned or, if `returned` is `None`, has paused.
///
/// The other branches of a strict node run on until they wait too. In any other node, the work that
/// is in flight is given time to finish and be recorded.
pub(super) async fn conclude_attempt<S: State>(
    mut call: BoxFuture<'_, NodeResult<Output<S>>>,
    mut returned: Option<NodeResult<Output<S>>>,
    attempt: &Attempt,
) -> TaskOutcome<S> {
    if returned.is_none() && attempt.branches_run_on() {
        returned = poll_node(&mut call, attempt, || {
            !attempt.branches_run_on() || !attempt.is_busy()
        })
        .await;
    }
    if returned.is_none() && attempt.has_work_in_flight() {
        Box::pin(finish_work_in_flight(&mut call, attempt)).await;
    }
    drop(call);
    attempt.end();
    // A node can return after it has paused, through `select!` for example. It has not had its
    // answer, so what it returns does not count. But a branch that was let run on may have failed it.
    let has_failed = attempt.branches_run_on() && matches!(returned, Some(Err(_)));
    if let Some(pause) = attempt.paused()
        && !has_failed
    {
        return match attempt.take_abort() {
            Some(error) => TaskOutcome::Failed(attempt.locate(error)),
            None => TaskOutcome::Paused(pause),
        };
    }
    match returned {
        Some(Ok(output)) => TaskOutcome::Finished(task_result(attempt, output)),
        Some(Err(error)) => TaskOutcome::Failed(attempt.locate(Error::from_user(error))),
        None => TaskOutcome::Paused(Pause::Waiting),
    }
}

/// Called graphs run until they end or pause. Then steps get the grace period.
async fn finish_work_in_flight<T>(call: &mut BoxFuture<'_, NodeResult<T>>, attempt: &Attempt) {
    let env = attempt.env();
    while attempt.has_work_in_flight() {
        let has_returned = poll_node(call, attempt, || !attempt.has_calls_in_flight())
            .await
            .is_some();
        if has_returned {
            return;
        }
        let is_grace_over = || attempt.has_calls_in_flight() || !attempt.has_work_in_flight();
        let steps_ended = poll_node(call, attempt, is_grace_over);
        match within(&*env.clock, env.grace_period, steps_ended).await {
            // The steps have ended in time, or one of them has led to a new call.
            Some(None) => {}
            // The node has returned, or the grace period has run out.
            Some(Some(_)) | None => return,
        }
    }
}

#[inline]
pub(super) fn task_result<S: State>(attempt: &Attempt, (update, next): Output<S>) -> TaskResult<S> {
    TaskResult {
        task: attempt.position.task,
        node: attempt.position.node,
        update,
        next,
        skips_edges: false,
    }
}
