//! Recorded steps: effects that are not repeated when their node runs again.

use std::error::Error as StdError;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::attempt::Attempt;
use super::branches::InFlight;
use super::context::Context;
use super::key::Key;
use super::pause::Pause;
use super::policy::{Policy, Retry, timed_out};
use super::retries::Retries;
use super::step_info::Step;
use super::undo::{Undo, UndoBody};
use crate::clock::within;
use crate::error::{Error, ErrorKind, NodeError, NodeResult, Result};
use crate::flow::Limit;
use crate::record::{StoredError, TaskRecord, Timing};
use crate::value::Value;

/// A step that runs when it is awaited.
#[must_use = "a step does nothing until it is awaited"]
pub struct StepCall<'a, T> {
    ctx: &'a Context,
    key: Key,
    policy: Policy,
    limits: Vec<Limit>,
    body: StepBody<'a, T>,
    undo: Option<UndoBody>,
    is_irreversible: bool,
    error_type: Option<ErrorType>,
}

debug_by_name!(StepCall<'a, T>, ['a, T]);

type StepBody<'a, T> = Box<dyn FnMut(Step) -> BoxFuture<'a, NodeResult<T>> + Send + 'a>;

/// Stores and restores the error type that [`StepCall::fails_with`] named.
#[derive(Clone, Copy)]
struct ErrorType {
    encode: fn(&Error) -> Result<Option<Value>>,
    decode: fn(&Value) -> Result<NodeError>,
}

impl Context {
    /// Runs `body` and records its result. When the node runs again, it gets that result instead.
    ///
    /// A failure that ends the node's attempt is tried afresh. But if the node catches the failure and
    /// goes on to other recorded work, the failure is recorded too, and every rerun gets it again.
    ///
    /// The key must be unique within the node; the order of steps does not matter, and they may run
    /// at the same time. A step cannot ask, sleep or hold another step.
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
            key: self.scoped(key),
            policy: Policy::new(),
            limits: Vec::new(),
            body: Box::new(move |step| Box::pin(body(step))),
            undo: None,
            is_irreversible: false,
            error_type: None,
        }
    }

    /// Runs `undos` in their order, up to the first step that is irreversible.
    pub(crate) async fn run_undos(&self, undos: Vec<Undo>) -> Result<()> {
        let mut undos = undos.into_iter().peekable();
        while let Some(undo) = undos.next_if(|undo| !undo.is_irreversible) {
            self.run_undo(undo).await?;
        }
        // The irreversible step is disarmed last, so that no crash leaves the others armed without it.
        for Undo { key, .. } in undos.rev() {
            self.attempt.record(TaskRecord::UndoDisarmed { key })?;
        }
        Ok(())
    }

    /// Runs an undo as a step of its own, with the policy of the step that it undoes.
    async fn run_undo(&self, mut undo: Undo) -> Result<()> {
        let key = format!("{}#undo", undo.key);
        let mut step = self.step(key, |step| (undo.body)(&undo.result, step));
        step.policy = undo.policy;
        step.await?;
        let key = undo.key;
        self.attempt.record(TaskRecord::UndoDisarmed { key })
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

    /// Makes each attempt wait for room under `limit`, and under any that were added before. The wait
    /// does not count towards the step's timeout, and a step that is replayed takes nothing.
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limits.push(limit);
        self
    }

    /// Says how to take the step's effect back. `undo` is given the step's result.
    ///
    /// If the node fails for good or its thread is cancelled, the undos run in the reverse order of
    /// their steps, each as a recorded step with its step's retries and timeout. Once the node has
    /// finished, they are dropped. A step that was cut off may have had its effect, so it is run
    /// again first, with the same idempotency key. A step that has failed is not undone.
    ///
    /// ```
    /// # use stepgraph::{Context, NodeResult, Step};
    /// # async fn reserve(step: Step) -> NodeResult<u64> { Ok(1) }
    /// # async fn release(hold: u64) -> NodeResult<()> { Ok(()) }
    /// # async fn node(ctx: &Context) -> NodeResult<()> {
    /// let hold = ctx.step("reserve", reserve).undo(|hold, _| release(hold)).await?;
    /// # Ok(()) }
    /// ```
    pub fn undo<F>(mut self, mut undo: impl FnMut(T, Step) -> F + Send + 'static) -> Self
    where
        F: Future<Output = NodeResult<()>> + Send + 'static,
    {
        self.is_irreversible = false;
        self.undo = Some(Box::new(move |result, step| match decode_result(result) {
            Ok(result) => Box::pin(undo(result, step)),
            Err(error) => Box::pin(async { Err(error.into()) }),
        }));
        self
    }

    /// Makes the step a point of no return, in place of an [undo](Self::undo): once it has had its
    /// effect, the task's earlier steps are never undone.
    ///
    /// If the step is cut off, it is tried once more to tell whether that point was reached.
    pub fn irreversible(mut self) -> Self {
        // It is armed as an undo is, since unwinding has to learn of it in the same way.
        self.undo = Some(Box::new(|_, _| Box::pin(async { Ok(()) })));
        self.is_irreversible = true;
        self
    }

    /// Stores an error of type `E` with a failure that stands, so that
    /// [`downcast_ref`](Error::downcast_ref) finds it in a rerun too. Without this, a rerun gets only
    /// the error's kind and message.
    pub fn fails_with<E>(mut self) -> Self
    where
        E: StdError + Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        self.error_type = Some(ErrorType {
            encode: |error| error.downcast_ref::<E>().map(Value::encode).transpose(),
            decode: |value| Ok(Box::new(decode_result::<E>(value)?)),
        });
        self
    }
}

impl<'a, T: Serialize + DeserializeOwned + Send> StepCall<'a, T> {
    /// Returns what the step has recorded or, if there is nothing, runs it.
    async fn replay_or_run(&mut self) -> Result<T> {
        let attempt = &*self.ctx.attempt;
        if self.undo.is_some() {
            attempt.note_undo();
        }
        if let Some(recorded) =
            attempt.recorded(|progress| progress.steps.get(&self.key.0).cloned())
        {
            let result = decode_result(&recorded)?;
            self.offer_undo(recorded);
            return Ok(result);
        }
        if let Some(stored) = attempt.standing_failure(&self.key).await {
            return Err(self.restore_error(&stored)?);
        }
        if attempt.is_unwinding() {
            return self.finish_if_cut_off().await;
        }
        let error = match self.run_with_retries().await? {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        let _in_flight = attempt.begin_step();
        self.disarm_undo()?;
        attempt
            .deliver_failure(&self.key, self.store_error(&error)?)
            .await;
        Err(error)
    }

    /// The outer error is a failure of the runtime, and the inner one is the step's own.
    async fn run_with_retries(&mut self) -> Result<Result<T>> {
        let attempt = &*self.ctx.attempt;
        let key = self.key.clone();
        if let Some(pause) = attempt.pause_for_new_work() {
            return attempt.pause(pause).await;
        }
        // Only the first try is new work. A later one is no consequence of another step's failure.
        {
            let _in_flight = attempt.begin_step();
            attempt.before_new_work(&key).await?;
        }
        let retry = self.policy.retry.clone();
        let mut retries = Retries::of_step(retry.as_ref(), &key.0, attempt);
        loop {
            let held_back = attempt.hold_back_step();
            let next = retries.next_attempt(attempt).await?;
            drop(held_back);
            let number = match (next, attempt.pause_for_new_work()) {
                (Ok(number), None) => number,
                (Err(pause), _) | (_, Some(pause)) => return attempt.pause(pause).await,
            };
            let (tried, _in_flight) = self.try_once(number).await?;
            let Err(error) = tried else {
                return Ok(tried);
            };
            // A cancel during the wait for the next try must not take this one for cut off.
            if error.kind() != ErrorKind::Timeout {
                self.disarm_undo()?;
            }
            if !retries.after_failure(attempt, &error).await? {
                return Ok(Err(error));
            }
        }
    }

    /// Runs the body within the step's limits, and records its result. The step stays in flight for
    /// as long as the guard is kept.
    async fn try_once(&mut self, number: u32) -> Result<(Result<T>, InFlight<'a>)> {
        let attempt = &*self.ctx.attempt;
        let admitted = attempt.take_step_limits(&self.key.0, &self.limits, attempt.begin_step());
        let (permits, in_flight) = admitted.await?;
        self.arm_undo().await?;
        let permits = permits.start(attempt);
        let began = attempt.env().now();
        let result = self.call_body(number).await;
        let timing = Timing::between(began, attempt.env().now());
        drop(permits);
        let result = match result {
            Ok(result) => Ok(self.record_result(result, timing).await?),
            Err(error) => Err(error),
        };
        Ok((result, in_flight))
    }

    async fn call_body(&mut self, number: u32) -> Result<T> {
        let attempt = &self.ctx.attempt;
        let step = Step::new(attempt, &self.key, number);
        let body = attempt.inside_step((self.body)(step));
        let result = match self.policy.timeout {
            Some(limit) => within(&*attempt.env().clock, limit, body)
                .await
                .ok_or_else(|| timed_out(limit))?,
            None => body.await,
        };
        result.map_err(Error::from_user)
    }

    /// Returns the result as it reads back, so that the node gets the same value now and in a rerun.
    ///
    /// A result that cannot be stored is a mistake in the program, and not a failure of the step. The
    /// effect has happened, so it is not retried, and its undo stays armed.
    async fn record_result(&mut self, result: T, timing: Timing) -> Result<T> {
        let (value, result) = Value::round_trip(&result)?;
        let attempt = &self.ctx.attempt;
        let for_undo = self.undo.is_some().then(|| value.clone());
        let key = self.key.0.clone();
        attempt.record(TaskRecord::Step { key, value, timing })?;
        attempt.persist().await?;
        if let Some(value) = for_undo {
            self.offer_undo(value);
        }
        Ok(result)
    }

    /// Stands in for running a step that has no result, in an attempt that unwinds.
    ///
    /// A step that was cut off with its undo armed is tried once more, since its effect may have
    /// happened and the undo needs its result. At any other step the node pauses.
    async fn finish_if_cut_off(&mut self) -> Result<T> {
        let attempt: &Attempt = &self.ctx.attempt;
        if self.undo.is_some() && self.is_armed() {
            // The step may be what hung, and a cancel must come to an end.
            self.policy
                .timeout
                .get_or_insert(attempt.env().grace_period);
            let failed =
                attempt.recorded(|progress| Some(progress.step_attempts.get(&self.key.0)?.failed));
            let number = failed.unwrap_or(0).saturating_add(1);
            let (tried, in_flight) = self.try_once(number).await?;
            drop(in_flight);
            match tried {
                Ok(result) => return Ok(result),
                Err(error) if error.kind() == ErrorKind::Timeout => {
                    let subject = format!("cannot tell whether `{}` has to be undone", self.key);
                    let error = error.with_subject(subject).with_kind(ErrorKind::Undo);
                    return attempt.abort(error).await;
                }
                Err(_) => self.disarm_undo()?,
            }
        }
        attempt.pause(Pause::Waiting).await
    }

    /// Makes it durable that the effect may be about to happen, whatever the run's durability.
    async fn arm_undo(&mut self) -> Result<()> {
        if self.undo.is_none() || self.is_armed() {
            return Ok(());
        }
        let attempt = &self.ctx.attempt;
        let key = self.key.0.clone();
        attempt.record(TaskRecord::UndoArmed { key })?;
        attempt.flush().await
    }

    fn disarm_undo(&self) -> Result<()> {
        if self.undo.is_none() || !self.is_armed() {
            return Ok(());
        }
        let key = self.key.0.clone();
        self.ctx.attempt.record(TaskRecord::UndoDisarmed { key })
    }

    fn is_armed(&self) -> bool {
        let attempt = &self.ctx.attempt;
        let key = &self.key.0;
        let is_armed = attempt.recorded(|progress| Some(progress.undos.contains_key(key)));
        is_armed == Some(true)
    }

    /// Hands the undo to an attempt that unwinds. No other attempt has a use for it.
    fn offer_undo(&mut self, result: Value) {
        let attempt = &self.ctx.attempt;
        if attempt.is_unwinding()
            && let Some(body) = self.undo.take()
        {
            attempt.add_undo(Undo {
                key: self.key.0.clone(),
                policy: self.policy.clone(),
                result,
                body,
                is_irreversible: self.is_irreversible,
            });
        }
    }

    fn store_error(&self, error: &Error) -> Result<StoredError> {
        let mut stored = StoredError::new(error);
        if let Some(error_type) = self.error_type {
            stored.cause = (error_type.encode)(error)?;
        }
        Ok(stored)
    }

    fn restore_error(&self, stored: &StoredError) -> Result<Error> {
        let cause = match (self.error_type, &stored.cause) {
            (Some(error_type), Some(value)) => Some((error_type.decode)(value)?),
            _ => None,
        };
        Ok(stored.to_error(cause))
    }
}

pub(super) fn decode_result<T: DeserializeOwned>(recorded: &Value) -> Result<T> {
    recorded.decode().map_err(|error| {
        error
            .with_subject("its recorded result")
            .with_kind(ErrorKind::Incompatible)
    })
}

impl<'a, T: Serialize + DeserializeOwned + Send + 'a> IntoFuture for StepCall<'a, T> {
    type Output = Result<T>;
    type IntoFuture = BoxFuture<'a, Result<T>>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            self.ctx.attempt.use_key(&self.key)?;
            self.replay_or_run()
                .await
                .map_err(|error| error.with_subject(format_args!("`{}`", self.key)))
        })
    }
}
