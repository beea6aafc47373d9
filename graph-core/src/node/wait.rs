//! Stopping a task for a person or for a time.

use std::marker::PhantomData;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;

use super::{Context, Key, Pause, Question};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Entry, Id, Wait};
use crate::value::Value;

/// A question that is asked when it is awaited.
#[must_use = "a question is not asked until it is awaited"]
pub struct Interrupt<'a, Q> {
    ctx: &'a Context,
    key: Key,
    payload: Result<Value>,
    deadline: Option<(Time, Result<Value>)>,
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
        let payload = Value::encode(&question);
        Interrupt {
            ctx: self,
            key: key.into(),
            payload,
            deadline: None,
            question: PhantomData,
        }
    }

    /// Stops the run for a while, without holding a task or a process.
    ///
    /// [`Background::keep_waking`](crate::Background::keep_waking) then runs the node again from the
    /// top, and this returns. With no checkpointer, the run waits in place.
    pub async fn sleep(&self, key: impl Into<Key>, duration: Duration) -> Result<()> {
        self.sleep_until(key, self.host().now().after(duration).into())
            .await
    }

    /// The same, until a given time. The time that counts is the one given first.
    pub async fn sleep_until(&self, key: impl Into<Key>, time: SystemTime) -> Result<()> {
        self.wait(key.into(), None, Some((time.into(), Value::encode(&())?)))
            .await
            .map(drop)
    }

    async fn wait(
        &self,
        key: Key,
        question: Option<(String, Value)>,
        deadline: Option<(Time, Value)>,
    ) -> Result<Value> {
        self.reserve(&key)?;
        let same = |stored: &&Wait| match (&stored.question, &question) {
            (Some((kind, old)), Some((name, new))) => {
                kind == name && (old == new || old.canonical() == new.canonical())
            }
            (old, new) => old.is_none() && new.is_none(),
        };
        match self.recall(|task| {
            task.waits
                .get(&key.0)
                .filter(same)
                .map(|wait| wait.answer.clone())
        }) {
            Some(Some(answer)) => return Ok(answer),
            Some(None) => {}
            None => {
                let wait = Box::new(Wait {
                    id: Id::random(),
                    node: self.node(),
                    question,
                    deadline,
                    answer: None,
                });
                self.record(Entry::Wait { key: key.0, wait })?;
            }
        }
        self.pause(Pause::Waiting).await
    }
}

impl<Q: Question> Interrupt<'_, Q> {
    /// Takes `default` as the answer if none has come within `timeout` of first asking.
    pub fn or_after(self, timeout: Duration, default: Q::Answer) -> Self {
        let deadline = self.ctx.host().now().after(timeout);
        self.or_at(deadline.into(), default)
    }

    /// Takes `default` as the answer if none has come before `deadline`.
    pub fn or_at(self, deadline: SystemTime, default: Q::Answer) -> Self {
        Self {
            deadline: Some((deadline.into(), Value::encode(&default))),
            ..self
        }
    }
}

impl<'a, Q: Question> IntoFuture for Interrupt<'a, Q> {
    type Output = Result<Q::Answer>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let deadline = self
                .deadline
                .map(|(time, default)| default.map(|default| (time, default)))
                .transpose()?;
            let answer = self
                .ctx
                .wait(
                    self.key.clone(),
                    Some((Q::NAME.into(), self.payload?)),
                    deadline,
                )
                .await?;
            let misfit = |error: Error| error.about(format_args!("the answer to `{}`", self.key));
            answer
                .decode()
                .map_err(|error| misfit(error).with_kind(ErrorKind::Incompatible))
        })
    }
}
