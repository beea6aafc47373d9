//! Stopping a task for a person, a signal or a time.

use std::marker::PhantomData;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;

use super::alternative::{self, Alternative, Alternatives, Target, read_answer};
use super::choice::Choice;
use super::context::Context;
use super::key::Key;
use super::question::Question;
use super::signal::Signal;
use crate::error::Result;
use crate::record::Deadline;
use crate::value::Value;

/// A question that is asked when it is awaited.
#[must_use = "a question is not asked until it is awaited"]
pub struct Interrupt<'a, Q> {
    ctx: &'a Context,
    key: Key,
    // A value that cannot be encoded is reported when the question is awaited.
    payload: Result<Value>,
    deadline: Option<Result<Deadline>>,
    question: PhantomData<fn() -> Q>,
}

debug_by_name!(Interrupt<'a, Q>, ['a, Q]);

impl Context {
    /// Asks a question and stops the run. Once it is answered, the node runs again from the top,
    /// and this returns the answer.
    ///
    /// If the node then asks with a different payload, the answer is void and the question is asked
    /// anew. So take whatever varies, such as the time, from the state or from a step.
    pub fn interrupt<Q: Question>(&self, key: impl Into<Key>, question: Q) -> Interrupt<'_, Q> {
        let payload = Value::encode_checked(&question);
        Interrupt {
            ctx: self,
            key: self.scoped(key),
            payload,
            deadline: None,
            question: PhantomData,
        }
    }

    /// Stops the run for a while, without holding a task or a process.
    ///
    /// An engine, or [`Background::keep_waking`](crate::Background::keep_waking), then runs the node
    /// again from the top, and this returns. With no checkpointer, the run waits in place.
    pub async fn sleep(&self, key: impl Into<Key>, duration: Duration) -> Result<()> {
        self.wait_for(key.into(), alternative::after(duration))
            .await
    }

    /// Sleeps as [`sleep`](Self::sleep) does, until a given time. If the node names another time when
    /// it runs again, the first one still counts.
    pub async fn sleep_until(&self, key: impl Into<Key>, time: SystemTime) -> Result<()> {
        self.wait_for(key.into(), alternative::at(time)).await
    }

    /// Takes the next signal of type `T`, and stops the run if none has come yet.
    ///
    /// Each signal is taken once, in the order in which they were sent. A fork or a replay of the
    /// thread does not get a signal again.
    pub fn signal<T: Signal>(&self, key: impl Into<Key>) -> impl Future<Output = Result<T>> + Send {
        self.wait_for(key.into(), alternative::signal())
    }

    /// Waits for the first of several signals, answers, timers and children.
    ///
    /// What happened earliest wins, even if no process ran at the time. The choice is recorded, and
    /// the others are withdrawn: a late answer is refused, and a late signal stays in the inbox.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use stepgraph::{Context, NodeResult, Signal};
    /// use stepgraph::wait::{First, after, signal};
    ///
    /// #[derive(Signal, serde::Serialize, serde::Deserialize)]
    /// struct Paid {
    ///     cents: u64,
    /// }
    ///
    /// # async fn node(ctx: &Context) -> NodeResult<u64> {
    /// match ctx.first("payment", (signal::<Paid>(), after(Duration::from_secs(3600)))).await? {
    ///     First::A(paid) => Ok(paid.cents),
    ///     First::B(()) => Err("not paid in time".into()),
    /// }
    /// # }
    /// ```
    pub fn first<T>(
        &self,
        key: impl Into<Key>,
        alternatives: impl Into<Alternatives<T>>,
    ) -> impl Future<Output = Result<T>> + Send {
        let key = self.scoped(key);
        let Alternatives(alternatives) = alternatives.into();
        async move {
            Choice::among(&self.attempt, key, alternatives)?
                .wait()
                .await
        }
    }

    pub(crate) async fn wait_for<T>(&self, key: Key, only: Alternative<T>) -> Result<T> {
        Choice::one(&self.attempt, self.scoped(key), only)?
            .wait()
            .await
    }
}

impl<Q: Question> Interrupt<'_, Q> {
    /// Takes `default` as the answer if none has come within `timeout` of first asking.
    pub fn or_after(self, timeout: Duration, default: Q::Answer) -> Self {
        let deadline = self.ctx.env().now().after(timeout);
        self.or_at(deadline.into(), default)
    }

    /// Takes `default` as the answer if none has come before `deadline`.
    pub fn or_at(mut self, deadline: SystemTime, default: Q::Answer) -> Self {
        let time = deadline.into();
        self.deadline =
            Some(Value::encode_checked(&default).map(|default| Deadline { time, default }));
        self
    }

    async fn ask(self) -> Result<Q::Answer> {
        let target = Target {
            deadline: self.deadline.transpose()?,
            ..Target::asking::<Q>(self.payload?)
        };
        let only = Alternative::new(Ok(target), read_answer);
        Choice::one(&self.ctx.attempt, self.key, only)?.wait().await
    }
}

impl<'a, Q: Question> IntoFuture for Interrupt<'a, Q> {
    type Output = Result<Q::Answer>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.ask())
    }
}
