//! One task: its attempts, timeout, cache and error handlers.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tracing::{Instrument, Level};

use crate::clock::within;
use crate::control::Request;
use crate::error::{Error, NodeResult, Result};
use crate::graph::{Failure, NodeSpec, Output, Topology};
use crate::machine::Finished;
use crate::node::{
    Context, Goto, Host, Jump, Next, Pause, Payload, Place, Signal, TaskEnd, Topic, timed_out,
};
use crate::record::Attempts;
use crate::state::State;

pub(super) enum Ran<S: State> {
    Finished(Finished<S>),
    Paused(Pause),
    Failed(Error),
    /// It was still waiting for its turn when a sibling failed or the run was drained.
    Skipped,
}

impl<S: State> Ran<S> {
    /// Adds the result to `results`, or says why there is none.
    pub(super) fn keep(self, results: &mut Vec<Finished<S>>) -> Result<Option<Pause>> {
        match self {
            Self::Finished(result) => results.push(result),
            Self::Paused(why) => return Ok(Some(why)),
            Self::Skipped => return Ok(Some(Pause::Drained)),
            Self::Failed(error) => return Err(error),
        }
        Ok(None)
    }
}

struct Task<'a, S: State> {
    node: &'a NodeSpec<S>,
    state: &'a Arc<S>,
    input: Option<&'a Payload>,
}

/// Whether a task of this node needs nothing around its one attempt.
#[inline]
pub(super) fn is_bare<S: State>(node: &NodeSpec<S>, host: &Host) -> bool {
    node.policy.retry.is_none()
        && node.policy.timeout.is_none()
        && node.cache.is_none()
        && node.handlers.is_empty()
        && host.permits.is_none()
        && host.watching(Topic::Tasks).is_none()
        && !tracing::span_enabled!(Level::INFO)
}

/// `fresh` says that the task has no progress. A failure sets `give_up` for tasks that have not begun.
#[inline]
pub(super) async fn run_task<S: State>(
    graph: &Topology<S>,
    state: &Arc<S>,
    input: Option<&Payload>,
    ctx: &mut Context,
    fresh: bool,
    give_up: Option<&AtomicBool>,
) -> Ran<S> {
    let task = Task {
        node: graph.node(ctx.place().node),
        state,
        input,
    };
    if is_bare(task.node, ctx.host()) {
        return task.attempt(ctx).await;
    }
    let span = tracing::info_span!("node", name = ctx.node(), step = ctx.superstep());
    // Boxed, so that the common case above keeps a small future.
    let supervised = Box::pin(
        AssertUnwindSafe(task.supervise(ctx, fresh, give_up).instrument(span)).catch_unwind(),
    );
    // Cache keys and the tests of retries and handlers are users' code too.
    supervised
        .await
        .unwrap_or_else(|panic| Ran::Failed(blame(ctx, Error::from_panic(panic))))
}

impl<S: State> Task<'_, S> {
    async fn supervise(
        self,
        ctx: &mut Context,
        fresh: bool,
        give_up: Option<&AtomicBool>,
    ) -> Ran<S> {
        let host = ctx.scope().host.clone();
        // A subgraph takes no permit, or it could hold the last one while its own nodes wait.
        let _permit = match host
            .permits
            .as_ref()
            .filter(|_| self.node.nested().is_none())
        {
            Some(permits) => {
                let permit = permits.acquire().await;
                if give_up.is_some_and(|flag| flag.load(Ordering::Relaxed))
                    || host.asked_to(Request::Drain)
                {
                    return Ran::Skipped;
                }
                Some(permit)
            }
            None => None,
        };
        let error = match self.retry(ctx, fresh).await {
            Ok(Ran::Failed(error)) => error,
            Ok(ran) => return ran,
            Err(fatal) => return Ran::Failed(blame(ctx, fatal)),
        };
        let Some((_, handler)) = self.node.handlers.iter().find(|(test, _)| test(&error)) else {
            give_up.inspect(|flag| flag.store(true, Ordering::Relaxed));
            return Ran::Failed(error);
        };
        let next = Next::Settled(Goto(vec![Jump::Send(
            *handler,
            Arc::new(Failure::new(&error)),
        )]));
        Ran::Finished(Finished {
            handled: true,
            ..finished(ctx, (S::Update::default(), next))
        })
    }

    /// An `Err` is the runtime's own failure, which no handler may hide.
    async fn retry(&self, ctx: &mut Context, fresh: bool) -> Result<Ran<S>> {
        let cache = self.node.cache.as_ref();
        let cache = cache
            .map(|cache| cache.key(self.state, self.input).map(|key| (cache, key)))
            .transpose()?;
        let recorded = if fresh {
            None
        } else {
            ctx.recall(|task| Some(task.attempts))
        };
        if let Some(output) = cache
            .filter(|_| recorded.is_none())
            .and_then(|(cache, key)| cache.get(&key, ctx.host().now()))
        {
            report(ctx, None).await;
            report(ctx, Some(TaskEnd::Cached)).await;
            return Ok(Ran::Finished(finished(ctx, output)));
        }
        let mut attempts = recorded.unwrap_or_default();
        loop {
            if attempts.failed > 0 && !ctx.host().wait_until(attempts.retry_at).await {
                return Ok(Ran::Paused(Pause::Drained));
            }
            ctx.renew(Place {
                attempt: attempts.failed.saturating_add(1),
                ..ctx.place()
            });
            let ran = self.watched_attempt(ctx).await;
            // A task that was taken up again may hold a person's answer, at any depth.
            if let (Ran::Finished(result), Some((cache, key))) = (&ran, cache)
                && recorded.is_none()
            {
                cache.put(
                    key,
                    ctx.host().now(),
                    (result.update.clone(), result.next.clone()),
                );
            }
            let Ran::Failed(error) = &ran else {
                return Ok(ran);
            };
            ctx.host().journal.check()?;
            match self
                .node
                .policy
                .retry
                .as_ref()
                .and_then(|retry| retry.after(error, attempts, ctx.host().now()))
            {
                Some(next) => attempts = next,
                None if attempts.failed == 0 => return Ok(ran),
                None => {
                    return ctx
                        .record_attempts(None, Attempts::default())
                        .await
                        .map(|()| ran);
                }
            }
            tracing::debug!(%error, failed = attempts.failed, "the node will be retried");
            ctx.record_attempts(None, attempts).await?;
        }
    }

    async fn watched_attempt(&self, ctx: &Context) -> Ran<S> {
        report(ctx, None).await;
        let ran = match self.node.policy.timeout {
            None => self.attempt(ctx).await,
            Some(limit) => within(&*ctx.host().clock, limit, self.attempt(ctx))
                .await
                .unwrap_or_else(|| {
                    ctx.end();
                    ctx.paused()
                        .map_or_else(|| Ran::Failed(blame(ctx, timed_out(limit))), Ran::Paused)
                }),
        };
        let end = match &ran {
            Ran::Finished(_) => TaskEnd::Finished,
            Ran::Paused(_) | Ran::Skipped => TaskEnd::Paused,
            Ran::Failed(error) => TaskEnd::Failed(error.clone()),
        };
        report(ctx, Some(end)).await;
        ran
    }

    async fn attempt(&self, ctx: &Context) -> Ran<S> {
        let Some(body) = self.node.body() else {
            return Ran::Failed(Error::damaged("START cannot be due"));
        };
        let mut call = body.call(self.state, self.input, ctx);
        let result = poll_until(&mut call, ctx, || ctx.paused().is_some()).await;
        conclude(call, result, ctx).await
    }
}

/// Ends an attempt that has returned `result` or has paused.
pub(super) async fn conclude<S: State>(
    mut call: BoxFuture<'_, NodeResult<Output<S>>>,
    result: Option<NodeResult<Output<S>>>,
    ctx: &Context,
) -> Ran<S> {
    if result.is_none() && ctx.has_steps_in_flight() {
        let steps_done = poll_until(&mut call, ctx, || !ctx.has_steps_in_flight());
        Box::pin(within(&*ctx.host().clock, ctx.host().grace, steps_done)).await;
    }
    drop(call);
    ctx.end();
    // Whatever a node returns after it has paused, it has not had its answer.
    match (ctx.paused(), result) {
        (None, Some(Ok(output))) => Ran::Finished(finished(ctx, output)),
        (None, Some(Err(error))) => Ran::Failed(blame(ctx, Error::from_node(error))),
        (why, _) => Ran::Paused(why.unwrap_or(Pause::Waiting)),
    }
}

/// Polls `call` to its end, or until `stop` holds while it is pending. A panic becomes its error.
#[inline]
pub(super) fn poll_until<T>(
    call: &mut BoxFuture<'_, NodeResult<T>>,
    ctx: &Context,
    stop: impl Fn() -> bool,
) -> impl Future<Output = Option<NodeResult<T>>> {
    poll_fn(
        move |cx| match catch_unwind(AssertUnwindSafe(|| call.as_mut().poll(cx))) {
            Ok(Poll::Ready(result)) => Poll::Ready(Some(result)),
            Ok(Poll::Pending) => {
                ctx.wake_on_change(cx.waker());
                if stop() {
                    Poll::Ready(None)
                } else {
                    Poll::Pending
                }
            }
            Err(panic) => Poll::Ready(Some(Err(Error::from_panic(panic).into()))),
        },
    )
}

#[inline]
pub(super) fn finished<S: State>(ctx: &Context, (update, next): Output<S>) -> Finished<S> {
    Finished {
        task: ctx.place().task,
        node: ctx.place().node,
        update,
        next,
        handled: false,
    }
}

fn blame(ctx: &Context, error: Error) -> Error {
    error.in_node(ctx.node(), ctx.superstep())
}

/// Reports the end of an attempt or, with `None`, its start.
async fn report(ctx: &Context, end: Option<TaskEnd>) {
    if let Some(watcher) = ctx.host().watching(Topic::Tasks) {
        watcher
            .send(end.map_or_else(
                || Signal::Started(ctx.info()),
                |end| Signal::Ended(ctx.info(), end),
            ))
            .await;
    }
}
