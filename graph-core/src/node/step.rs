//! Recorded steps: effects that are not repeated when their node runs again.

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Context, Key, Pause, Policy, Retry, timed_out};
use crate::clock::within;
use crate::error::{Error, ErrorKind, NodeResult, Result};
use crate::record::{Attempts, Entry};
use crate::value::Value;

/// What a step's body is told.
#[derive(Clone, Debug)]
pub struct Step {
    key: String,
    attempt: u32,
}

impl Step {
    /// 32 hexadecimal digits for the service that you call, so that it can ignore a repeat.
    ///
    /// A crash between the effect and its record makes the step run again, with the same key. The
    /// key differs after a replay, and in a copy of the thread.
    pub fn idempotency_key(&self) -> String {
        self.key.clone()
    }

    /// The number of this attempt at the step, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }
}

/// A step that runs when it is awaited.
#[must_use = "a step does nothing until it is awaited"]
pub struct StepCall<'a, T> {
    ctx: &'a Context,
    key: Key,
    policy: Policy,
    body: Body<'a, T>,
}

debug_by_name!(StepCall<'a, T>, ['a, T]);

type Body<'a, T> = Box<dyn FnMut(Step) -> BoxFuture<'a, NodeResult<T>> + Send + 'a>;

impl Context {
    /// Runs `body` and records its result. When the node runs again, it gets that result instead.
    ///
    /// Only success is recorded. The key must be unique within the node; the order of steps does not
    /// matter, and they may run at the same time. A step cannot ask, sleep or hold another step.
    ///
    /// ```
    /// # use stepgraph::{Context, NodeResult, Retry};
    /// # async fn charge(cents: u64, key: String) -> NodeResult<String> { Ok(key) }
    /// # async fn node(ctx: &Context) -> NodeResult<()> {
    /// let receipt = ctx.step("charge", |step| charge(1200, step.idempotency_key())).retry(Retry::attempts(3)).await?;
    /// # Ok(()) }
    /// ```
    pub fn step<'a, T, F>(
        &'a self,
        key: impl Into<Key>,
        mut body: impl FnMut(Step) -> F + Send + 'a,
    ) -> StepCall<'a, T>
    where
        T: Serialize + DeserializeOwned + Send + 'a,
        F: Future<Output = NodeResult<T>> + Send + 'a,
    {
        StepCall {
            ctx: self,
            key: key.into(),
            policy: Policy::new(),
            body: Box::new(move |step| Box::pin(body(step))),
        }
    }
}

impl<T: Serialize + DeserializeOwned + Send> StepCall<'_, T> {
    /// Tries the step again after a failure, without running the node again.
    pub fn retry(self, retry: Retry) -> Self {
        Self {
            policy: self.policy.retry(retry),
            ..self
        }
    }

    /// Fails an attempt that takes longer than this.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            policy: self.policy.timeout(timeout),
            ..self
        }
    }

    async fn run(&mut self) -> Result<T> {
        let (ctx, key) = (self.ctx, self.key.0.clone());
        if let Some(recorded) = ctx.recall(|task| task.steps.get(&key).cloned()) {
            let misfit = |error: Error| {
                error
                    .about("its recorded result")
                    .with_kind(ErrorKind::Incompatible)
            };
            return recorded.decode().map_err(misfit);
        }
        let mut attempts = ctx
            .recall(|task| task.step_attempts.get(&key).copied())
            .unwrap_or_default();
        loop {
            if attempts.failed > 0 && !ctx.host().wait_until(attempts.retry_at).await {
                return ctx.pause(Pause::Drained).await;
            }
            // A paused task will be dropped, so it must not begin another effect.
            if let Some(why) = ctx.paused() {
                return ctx.pause(why).await;
            }
            let _in_flight = ctx.in_flight();
            let error = match self
                .attempt(Step {
                    key: ctx.identity(Some(&key)),
                    attempt: attempts.failed + 1,
                })
                .await
            {
                Ok(result) => {
                    ctx.record(Entry::Step {
                        key,
                        value: Value::encode(&result)?,
                    })?;
                    return ctx.settle().await.map(|()| result);
                }
                Err(error) => error,
            };
            match self
                .policy
                .retry
                .as_ref()
                .and_then(|retry| retry.after(&error, attempts, ctx.host().now()))
            {
                Some(next) => attempts = next,
                None if attempts.failed == 0 => return Err(error),
                None => {
                    return ctx
                        .record_attempts(Some(&key), Attempts::default())
                        .await
                        .and(Err(error));
                }
            }
            ctx.record_attempts(Some(&key), attempts).await?;
        }
    }

    async fn attempt(&mut self, step: Step) -> Result<T> {
        let body = self.ctx.in_step((self.body)(step));
        let result = match self.policy.timeout {
            Some(limit) => within(&*self.ctx.host().clock, limit, body)
                .await
                .ok_or_else(|| timed_out(limit))?,
            None => body.await,
        };
        result.map_err(Error::from_node)
    }
}

impl<'a, T: Serialize + DeserializeOwned + Send + 'a> IntoFuture for StepCall<'a, T> {
    type Output = Result<T>;
    type IntoFuture = BoxFuture<'a, Result<T>>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            self.ctx.reserve(&self.key)?;
            self.run()
                .await
                .map_err(|error| error.about(format_args!("`{}`", self.key)))
        })
    }
}
