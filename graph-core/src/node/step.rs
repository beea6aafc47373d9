//! Recorded steps: effects that are not repeated when their node runs again.

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::context::Context;
use super::key::Key;
use super::policy::{Policy, Retry, timed_out};
use super::retries::Retries;
use crate::clock::within;
use crate::error::{Error, ErrorKind, NodeResult, Result};
use crate::record::TaskRecord;
use crate::value::Value;

/// What a step's body is told.
#[derive(Clone, Debug)]
pub struct Step {
    idempotency_key: String,
    attempt: u32,
}

impl Step {
    /// 32 hexadecimal digits for the service that you call, so that it can ignore a repeat.
    ///
    /// A crash between the effect and its record makes the step run again, with the same key. The
    /// key differs after a replay, and in a copy of the thread.
    pub fn idempotency_key(&self) -> String {
        self.idempotency_key.clone()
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
    body: StepBody<'a, T>,
}

debug_by_name!(StepCall<'a, T>, ['a, T]);

type StepBody<'a, T> = Box<dyn FnMut(Step) -> BoxFuture<'a, NodeResult<T>> + Send + 'a>;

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

    /// Returns the recorded result or, if there is none, runs the step and records its result.
    async fn run(&mut self) -> Result<T> {
        let task = &*self.ctx.attempt;
        let key = self.key.0.clone();
        if let Some(recorded) = task.recorded(|progress| progress.steps.get(&key).cloned()) {
            return recorded.decode().map_err(|error| {
                error
                    .with_subject("its recorded result")
                    .with_kind(ErrorKind::Incompatible)
            });
        }
        let retry = self.policy.retry.clone();
        let mut retries = Retries::of_step(retry.as_ref(), &key, task);
        loop {
            let number = match retries.next_attempt(task).await {
                Ok(number) => number,
                Err(pause) => return task.pause(pause).await,
            };
            // A paused task is about to be dropped, so it must not begin another effect.
            if let Some(pause) = task.paused() {
                return task.pause(pause).await;
            }
            let _in_flight = task.begin_step();
            match self.call_body(number).await {
                Ok(result) => {
                    let value = Value::encode(&result)?;
                    task.record(TaskRecord::Step { key, value })?;
                    task.persist().await?;
                    return Ok(result);
                }
                Err(error) => {
                    if !retries.after_failure(task, &error).await? {
                        return Err(error);
                    }
                }
            }
        }
    }

    async fn call_body(&mut self, attempt: u32) -> Result<T> {
        let task = &self.ctx.attempt;
        let step = Step {
            idempotency_key: task.stable_id(Some(&self.key.0)),
            attempt,
        };
        let body = task.inside_step((self.body)(step));
        let result = match self.policy.timeout {
            Some(limit) => within(&*task.env().clock, limit, body)
                .await
                .ok_or_else(|| timed_out(limit))?,
            None => body.await,
        };
        result.map_err(Error::from_user)
    }
}

impl<'a, T: Serialize + DeserializeOwned + Send + 'a> IntoFuture for StepCall<'a, T> {
    type Output = Result<T>;
    type IntoFuture = BoxFuture<'a, Result<T>>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            self.ctx.attempt.use_key(&self.key)?;
            self.run()
                .await
                .map_err(|error| error.with_subject(format_args!("`{}`", self.key)))
        })
    }
}
