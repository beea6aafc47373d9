//! Stopping a task for a person or for a time.

use std::marker::PhantomData;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;

use super::context::Context;
use super::key::Key;
use super::pause::Pause;
use super::question::Question;
use crate::error::{ErrorKind, Result};
use crate::record::{Deadline, Id, StoredQuestion, TaskRecord, Wait};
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
        let time = self.env().now().after(duration);
        self.sleep_until(key, time.into()).await
    }

    /// Sleeps as [`sleep`](Self::sleep) does, until a given time. If the node names another time when
    /// it runs again, the first one still counts.
    pub async fn sleep_until(&self, key: impl Into<Key>, time: SystemTime) -> Result<()> {
        let deadline = Deadline {
            time: time.into(),
            default: Value::encode(&())?,
        };
        self.wait(&key.into(), None, Some(deadline)).await?;
        Ok(())
    }

    /// Returns the wait's recorded answer. If there is none, it records the wait and pauses the task.
    async fn wait(
        &self,
        key: &Key,
        question: Option<StoredQuestion>,
        deadline: Option<Deadline>,
    ) -> Result<Value> {
        let task = &self.attempt;
        task.use_key(key)?;
        let recorded = task
            .recorded(|progress| progress.waits.get(&key.0).cloned())
            .filter(|wait| is_same_question(wait.question.as_ref(), question.as_ref()));
        match recorded {
            Some(Wait {
                answer: Some(answer),
                ..
            }) => return Ok(answer),
            Some(_still_pending) => {}
            None => {
                let wait = Box::new(Wait {
                    id: Id::random(),
                    node: self.node(),
                    question,
                    deadline,
                    answer: None,
                });
                let key = key.0.clone();
                task.record(TaskRecord::Wait { key, wait })?;
            }
        }
        task.pause(Pause::Waiting).await
    }
}

/// `None` stands for a timer. Payloads that differ only in the order of a map are the same.
fn is_same_question(recorded: Option<&StoredQuestion>, asked: Option<&StoredQuestion>) -> bool {
    match (recorded, asked) {
        (Some(recorded), Some(asked)) if recorded.name == asked.name => {
            recorded.payload == asked.payload
                || recorded.payload.canonical() == asked.payload.canonical()
        }
        (None, None) => true,
        _ => false,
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
        let deadline = self.deadline.transpose()?;
        let question = StoredQuestion {
            name: Q::NAME.into(),
            payload: self.payload?,
        };
        if self.ctx.env().reads_back {
            question.payload.read_back::<Q>()?;
        }
        let answer = self.ctx.wait(&self.key, Some(question), deadline).await?;
        answer.decode().map_err(|error| {
            error
                .with_subject(format_args!("the answer to `{}`", self.key))
                .with_kind(ErrorKind::Incompatible)
        })
    }
}

impl<'a, Q: Question> IntoFuture for Interrupt<'a, Q> {
    type Output = Result<Q::Answer>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.ask())
    }
}
