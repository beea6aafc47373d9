//! The one way in which a task waits. A question, a sleep or a signal alone is a choice among one.

use super::alternative::{Alternative, ReadResult, Target};
use super::attempt::Attempt;
use super::key::Key;
use super::pause::Pause;
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::log::Wanted;
use crate::progress::{Arrivals, alternative_key};
use crate::record::{Id, TaskRecord, Wait};

/// A node's wait at one key, for one thing or for the first of several.
pub(super) struct Choice<'a, T> {
    attempt: &'a Attempt,
    key: Key,
    /// Whether the node called `first`. Each alternative then has a key of its own.
    is_group: bool,
    targets: Vec<Target>,
    readers: Vec<ReadResult<T>>,
    /// When the task first waited here, if that is not now.
    since: Option<Time>,
}

impl<'a, T> Choice<'a, T> {
    pub(super) fn one(attempt: &'a Attempt, key: Key, only: Alternative<T>) -> Result<Self> {
        let mut choice = Self::among(attempt, key, vec![only])?;
        choice.is_group = false;
        Ok(choice)
    }

    pub(super) fn among(
        attempt: &'a Attempt,
        key: Key,
        alternatives: Vec<Alternative<T>>,
    ) -> Result<Self> {
        if alternatives.is_empty() {
            return Err(Error::usage(format!(
                "`{key}` waits for the first of nothing"
            )));
        }
        let mut targets = Vec::new();
        let mut readers = Vec::new();
        for alternative in alternatives {
            targets.push(alternative.target?);
            readers.push(alternative.read);
        }
        attempt.use_key(&key)?;
        attempt.note_wait();
        Ok(Self {
            attempt,
            key,
            is_group: true,
            targets,
            readers,
            since: None,
        })
    }

    /// Returns the recorded result. If there is none and none can be had now, it pauses the task.
    pub(super) async fn wait(mut self) -> Result<T> {
        loop {
            if let Some(result) = self.recorded_result()? {
                return Ok(result);
            }
            if self.attempt.is_unwinding() || !self.record_and_try_to_end().await? {
                return self.attempt.pause(Pause::Waiting).await;
            }
        }
    }

    /// The result of the alternative that has ended, if one has. A signal of the wrong type is set
    /// aside, and the wait goes on.
    fn recorded_result(&mut self) -> Result<Option<T>> {
        loop {
            let ended = self.attempt.recorded(|progress| {
                let mut waits = progress.waits_at(&self.key.0);
                let (key, wait) = waits.find(|(_, wait)| wait.answer.is_some())?;
                Some((key.to_owned(), wait.clone()))
            });
            let Some((key, wait)) = ended else {
                return Ok(None);
            };
            let Some(index) = self.index_of(&key, &wait) else {
                self.check_may_discard(&wait)?;
                return Ok(None);
            };
            let read = &self.readers[index];
            match (read(&wait), wait.signal()) {
                (Ok(result), _) => return Ok(Some(result)),
                (Err(error), Some(name)) if wait.is_unchecked => {
                    self.attempt.record(refused_signal(&key, name, &error))?;
                    self.since = Some(wait.since);
                }
                (Err(error), _) => {
                    let subject = format!("the answer to `{}`", self.key);
                    return Err(error
                        .with_subject(subject)
                        .with_kind(ErrorKind::Incompatible));
                }
            }
        }
    }

    /// The alternative that a recorded wait stands for. A deploy may have changed their order.
    fn index_of(&self, key: &str, wait: &Wait) -> Option<usize> {
        let recorded_index = key
            .rsplit_once('#')
            .and_then(|(_, index)| index.parse().ok());
        let mut indexes = recorded_index.into_iter().chain(0..self.targets.len());
        indexes.find(|&index| {
            self.targets
                .get(index)
                .is_some_and(|target| target.matches(wait))
        })
    }

    /// Checks that the result of a wait which the node no longer makes may be dropped. An answer may,
    /// but a signal cannot be sent again.
    fn check_may_discard(&self, wait: &Wait) -> Result<()> {
        match wait.signal() {
            Some(name) => Err(Error::incompatible(format!(
                "`{}` has taken a `{name}`, and no longer waits for one",
                self.key
            ))),
            None => Ok(()),
        }
    }

    /// Records the waits that are not pending yet, and ends the choice if something has already
    /// happened. Returns whether it has ended.
    async fn record_and_try_to_end(&mut self) -> Result<bool> {
        let attempt = self.attempt;
        let _in_flight = attempt.begin_step();
        let new: Vec<usize> = (0..self.targets.len())
            .filter(|&index| !self.is_pending(index))
            .collect();
        // The run looks at all pending waits when it begins, and again before it stops.
        if new.is_empty() {
            return Ok(false);
        }
        attempt.before_new_work(&self.key).await?;
        // A child that ended long ago sends no more word. So it is looked at before a wait for it is
        // recorded, which a crash could otherwise leave with nobody to end it.
        let arrivals = self.read_arrivals().await?;
        let since = self.since.unwrap_or_else(|| attempt.env().now());
        for index in new {
            self.record_wait(index, since)?;
        }
        // A question with no deadline is the usual case, and only an answer can end it.
        if self.targets.iter().all(Target::needs_answer) {
            return Ok(false);
        }
        let has_ended = attempt.end_wait(&self.key.0, &arrivals)?;
        if has_ended {
            attempt.persist().await?;
        }
        Ok(has_ended)
    }

    async fn read_arrivals(&mut self) -> Result<Arrivals> {
        let mut wanted = Wanted::default();
        for target in &self.targets {
            if let Some(awaited) = &target.awaited {
                wanted.add(awaited);
            }
        }
        let env = self.attempt.env();
        if !wanted.is_empty() && env.logs.is_none() {
            return Err(Error::usage(format!(
                "`{}` waits for a signal, which needs a thread and a checkpointer",
                self.key
            )));
        }
        env.read_arrivals(wanted).await
    }

    fn is_pending(&self, index: usize) -> bool {
        let is_pending = self.attempt.recorded(|progress| {
            let wait = progress.waits.get(&self.key_of(index))?;
            Some(wait.answer.is_none() && self.targets[index].matches(wait))
        });
        is_pending == Some(true)
    }

    fn record_wait(&self, index: usize, since: Time) -> Result<()> {
        let target = &self.targets[index];
        // Only a question is addressed by its id.
        let id = match target.question {
            Some(_) => Id::random(),
            None => Id::default(),
        };
        let wait = Box::new(Wait {
            id,
            node: self.attempt.node_path(),
            question: target.question.clone(),
            deadline: target.deadline_from(since),
            awaited: target.awaited.clone(),
            group: self.is_group.then(|| self.key.0.clone()),
            since,
            ..Wait::default()
        });
        let key = self.key_of(index);
        self.attempt.record(TaskRecord::Wait { key, wait })
    }

    fn key_of(&self, index: usize) -> String {
        if self.is_group {
            alternative_key(&self.key.0, index)
        } else {
            self.key.0.clone()
        }
    }
}

/// The record that sets aside a signal whose sender could not check its type.
pub(super) fn refused_signal(key: &str, signal: &str, error: &Error) -> TaskRecord {
    tracing::warn!(signal, %error, "a signal of the wrong type was set aside");
    TaskRecord::Refused {
        key: key.into(),
        reason: format!("a `{signal}` was set aside: it {error}"),
    }
}
