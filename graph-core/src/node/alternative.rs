//! The things that a node can wait for, alone or as alternatives of a `first`.

use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;

use super::question::Question;
use super::signal::Signal;
use crate::clock::Time;
use crate::error::{Error, Result};
use crate::record::{Awaited, Deadline, StoredQuestion, Wait};
use crate::value::Value;

/// One thing that [`Context::first`](crate::Context::first) can wait for, which gives a `T`.
#[must_use = "give it to `Context::first`"]
pub struct Alternative<T> {
    /// A value that cannot be encoded is reported when the wait is awaited.
    pub(super) target: Result<Target>,
    pub(super) read: ReadResult<T>,
}

/// Makes an alternative's result from its wait, once that has ended.
pub(super) type ReadResult<T> = Box<dyn Fn(&Wait) -> Result<T> + Send + Sync>;

debug_by_name!(Alternative<T>, [T]);

/// What a wait is for, as the node says it in this attempt.
#[derive(Default)]
pub(super) struct Target {
    pub question: Option<StoredQuestion>,
    pub awaited: Option<Awaited>,
    pub deadline: Option<Deadline>,
    /// A timer that counts from when the task first waited here.
    pub after: Option<Duration>,
}

/// The next signal of type `T` that the thread has not taken.
pub fn signal<T: Signal>() -> Alternative<T> {
    Alternative::awaiting(Awaited::Signal(T::NAME.into()), read_answer)
}

/// A person's answer to `question`.
pub fn answer<Q: Question>(question: Q) -> Alternative<Q::Answer> {
    let target = Value::encode_checked(&question).map(|payload| Target::asking::<Q>(payload));
    Alternative::new(target, read_answer)
}

/// The moment at which `duration` has passed since the node first waited here.
pub fn after(duration: Duration) -> Alternative<()> {
    let target = Target {
        after: Some(duration),
        ..Target::default()
    };
    Alternative::new(Ok(target), |_| Ok(()))
}

/// The moment `time`. If the node names another time when it runs again, the first one still counts.
pub fn at(time: SystemTime) -> Alternative<()> {
    let target = Target {
        deadline: Some(timer(time.into())),
        ..Target::default()
    };
    Alternative::new(Ok(target), |_| Ok(()))
}

impl<T: 'static> Alternative<T> {
    /// Converts the result, so that alternatives of different kinds can share a list. `convert` runs
    /// again whenever the node does.
    pub fn map<U>(self, convert: impl Fn(T) -> U + Send + Sync + 'static) -> Alternative<U> {
        let read = self.read;
        Alternative::new(self.target, move |wait| read(wait).map(&convert))
    }
}

impl<T> Alternative<T> {
    pub(super) fn new(
        target: Result<Target>,
        read: impl Fn(&Wait) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let read = Box::new(read);
        Self { target, read }
    }

    pub(crate) fn awaiting(
        awaited: Awaited,
        read: impl Fn(&Wait) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let target = Target {
            awaited: Some(awaited),
            ..Target::default()
        };
        Self::new(Ok(target), read)
    }
}

impl Target {
    pub(super) fn asking<Q: Question>(payload: Value) -> Self {
        let name = Q::NAME.into();
        Self {
            question: Some(StoredQuestion { name, payload }),
            ..Self::default()
        }
    }

    /// Whether `wait` was recorded for this. Payloads that differ only in the order of a map are the
    /// same, and so are any two timers.
    pub(super) fn matches(&self, wait: &Wait) -> bool {
        let is_same_question = match (&wait.question, &self.question) {
            (Some(recorded), Some(asked)) if recorded.name == asked.name => {
                recorded.payload == asked.payload
                    || recorded.payload.canonical() == asked.payload.canonical()
            }
            (None, None) => true,
            _ => false,
        };
        is_same_question && wait.awaited == self.awaited
    }

    pub(super) fn needs_answer(&self) -> bool {
        self.question.is_some() && self.deadline.is_none()
    }

    pub(super) fn deadline_from(&self, since: Time) -> Option<Deadline> {
        match self.after {
            Some(duration) => Some(timer(since.after(duration))),
            None => self.deadline.clone(),
        }
    }
}

fn timer(time: Time) -> Deadline {
    let default = Value::unit();
    Deadline { time, default }
}

pub(super) fn read_answer<T: DeserializeOwned>(wait: &Wait) -> Result<T> {
    match &wait.answer {
        Some(answer) => answer.decode(),
        None => Err(Error::damaged("is missing")),
    }
}

/// Which of two to five alternatives came first, with its result.
///
/// A variant past the last alternative cannot occur, and a `match` may leave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum First<A, B, C = Infallible, D = Infallible, E = Infallible> {
    /// The first alternative in the tuple.
    A(A),
    /// The second.
    B(B),
    /// The third.
    C(C),
    /// The fourth.
    D(D),
    /// The fifth.
    E(E),
}

/// What [`Context::first`](crate::Context::first) takes: a tuple of two to five [`Alternative`]s,
/// which gives a [`First`], or a `Vec` of them, which gives the winner's index and result.
#[must_use]
pub struct Alternatives<T>(pub(super) Vec<Alternative<T>>);

debug_by_name!(Alternatives<T>, [T]);

impl<T: 'static> From<Vec<Alternative<T>>> for Alternatives<(usize, T)> {
    fn from(list: Vec<Alternative<T>>) -> Self {
        let with_index =
            |(index, one): (usize, Alternative<T>)| one.map(move |value| (index, value));
        Self(list.into_iter().enumerate().map(with_index).collect())
    }
}

macro_rules! alternatives_from_tuple {
    ($($variant:ident $index:tt),*) => {
        impl<$($variant: 'static),*> From<($(Alternative<$variant>),*)>
            for Alternatives<First<$($variant),*>>
        {
            fn from(tuple: ($(Alternative<$variant>),*)) -> Self {
                Self(vec![$(tuple.$index.map(First::$variant)),*])
            }
        }
    };
}

alternatives_from_tuple!(A 0, B 1);
alternatives_from_tuple!(A 0, B 1, C 2);
alternatives_from_tuple!(A 0, B 1, C 2, D 3);
alternatives_from_tuple!(A 0, B 1, C 2, D 3, E 4);
