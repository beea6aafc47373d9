//! A step whose body may itself step, wait and call.

use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::attempt::Attempt;
use super::context::Context;
use super::key::Key;
use super::pause::Pause;
use super::policy::timed_out;
use super::step::decode_result;
use crate::clock::within;
use crate::error::{Error, NodeResult, Result};
use crate::record::{StoredError, TaskRecord, Timing};
use crate::value::Value;

/// A [compound step](Context::compound_step) that runs when it is awaited.
#[must_use = "a step does nothing until it is awaited"]
pub struct CompoundStep<'a, T> {
    attempt: &'a Attempt,
    key: Key,
    /// What the keys of the body's own work begin with.
    prefix: String,
    timeout: Option<Duration>,
    body: BoxFuture<'a, NodeResult<T>>,
}

debug_by_name!(CompoundStep<'a, T>, ['a, T]);

impl Context {
    /// Runs `body` and records its result, as [`step`](Self::step) does, but lets it step, wait and
    /// call through the context that it is given. It is for running other people's code, such as a tool.
    ///
    /// A body that records nothing is a plain step. One that does is like a node: after a pause or a
    /// crash it starts again from the top, so its effects belong in steps. Its undos are dropped when
    /// it returns. If it fails with some outstanding, the node fails too, so that they are run.
    ///
    /// ```
    /// # use stepgraph::{Context, NodeResult};
    /// # async fn plugin(ctx: Context) -> NodeResult<String> { Ok(String::new()) }
    /// # async fn node(ctx: &Context) -> NodeResult<()> {
    /// let report = ctx.compound_step("plugin", |inner| plugin(inner)).await?;
    /// # Ok(()) }
    /// ```
    pub fn compound_step<'a, T, F>(
        &'a self,
        key: impl Into<Key>,
        body: impl FnOnce(Self) -> F + Send + 'a,
    ) -> CompoundStep<'a, T>
    where
        T: Serialize + DeserializeOwned + Send + 'a,
        F: Future<Output = NodeResult<T>> + Send + 'a,
    {
        let key = key.into();
        let inner = self.scope(key.clone());
        CompoundStep {
            attempt: &self.attempt,
            key: self.scoped(key),
            prefix: inner.scoped("").0,
            timeout: None,
            body: Box::pin(async move { body(inner).await }),
        }
    }
}

impl<T: Serialize + DeserializeOwned + Send> CompoundStep<'_, T> {
    /// Fails the body if it runs for longer than this. The time begins anew after a pause.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    async fn replay_or_run(&mut self) -> Result<T> {
        let attempt = self.attempt;
        if let Some(recorded) =
            attempt.recorded(|progress| progress.steps.get(&self.key.0).cloned())
        {
            attempt.skip_keys_under(&self.prefix);
            // A crash may have come between the result's record and these.
            self.disarm_undos()?;
            return decode_result(&recorded);
        }
        if let Some(stored) = attempt.standing_failure(&self.key).await {
            attempt.skip_keys_under(&self.prefix);
            return Err(stored.to_error(None));
        }
        let has_begun = self.has_recorded_work();
        if attempt.is_unwinding() {
            if has_begun {
                // The body runs only to hand over its undos, so what it returns does not count.
                drop(self.body.as_mut().await);
            }
            return attempt.pause(Pause::Waiting).await;
        }
        if let Some(pause) = attempt.pause_for_new_work() {
            return attempt.pause(pause).await;
        }
        if !has_begun {
            let _in_flight = attempt.begin_step();
            attempt.before_new_work(&self.key).await?;
        }
        let began = attempt.env().now();
        let result = self.call_body().await;
        let timing = Timing::between(began, attempt.env().now());
        self.record(result, timing).await
    }

    /// The body counts as a step in flight until it begins recorded work of its own. From then on it
    /// may pause, and the task must not wait for it.
    async fn call_body(&mut self) -> Result<T> {
        let attempt = self.attempt;
        let mut in_flight = Some(attempt.begin_step());
        let body = pin!(poll_fn(|waker| {
            let polled = self.body.as_mut().poll(waker);
            if polled.is_pending() && attempt.has_used_keys_under(&self.prefix) {
                drop(in_flight.take());
            }
            polled
        }));
        let result = match self.timeout {
            Some(limit) => within(&*attempt.env().clock, limit, body)
                .await
                .ok_or_else(|| timed_out(limit))?,
            None => body.await,
        };
        result.map_err(Error::from_user)
    }

    async fn record(&mut self, result: Result<T>, timing: Timing) -> Result<T> {
        let attempt = self.attempt;
        let result = match result {
            Err(error) if !self.armed_undos().is_empty() => return attempt.abort(error).await,
            other => other,
        };
        let _in_flight = attempt.begin_step();
        let result = match result {
            Ok(result) => result,
            Err(error) => {
                // The body keeps its record for a mended program, so such a failure must not stand.
                if !error.leaves_work_in_place() {
                    attempt
                        .deliver_failure(&self.key, StoredError::new(&error))
                        .await;
                }
                return Err(error);
            }
        };
        let (value, result) = Value::round_trip(&result)?;
        let key = self.key.0.clone();
        attempt.record(TaskRecord::Step { key, value, timing })?;
        self.disarm_undos()?;
        attempt.persist().await?;
        Ok(result)
    }

    fn has_recorded_work(&self) -> bool {
        let found = self.attempt.recorded(|progress| {
            let results = progress.steps.keys().chain(progress.failures.keys());
            let under_way = progress.calls.keys().chain(progress.waits.keys());
            let mut keys = results.chain(under_way).chain(progress.undos.keys());
            Some(keys.any(|key| key.starts_with(&self.prefix)))
        });
        found == Some(true)
    }

    fn disarm_undos(&self) -> Result<()> {
        for key in self.armed_undos() {
            self.attempt.record(TaskRecord::UndoDisarmed { key })?;
        }
        Ok(())
    }

    fn armed_undos(&self) -> Vec<String> {
        let armed = self.attempt.recorded(|progress| {
            let keys = progress.undos.keys();
            let own = keys.filter(|key| key.starts_with(&self.prefix));
            Some(own.cloned().collect())
        });
        armed.unwrap_or_default()
    }
}

impl<'a, T: Serialize + DeserializeOwned + Send + 'a> IntoFuture for CompoundStep<'a, T> {
    type Output = Result<T>;
    type IntoFuture = BoxFuture<'a, Result<T>>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            self.attempt.use_key(&self.key)?;
            self.replay_or_run()
                .await
                .map_err(|error| error.with_subject(format_args!("`{}`", self.key)))
        })
    }
}
