//! A task's link to its run.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering};
use std::time::SystemTime;

use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Host, Signal, TaskInfo, Topic};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Attempts, Entry, Name, Path, Record, TaskProgress};
use crate::store::Store;

/// What a running node can do besides reading the state: record steps, ask, sleep and report.
///
/// Clones belong to the same attempt, and can record nothing once it is over.
#[derive(Clone)]
pub struct Context(Arc<Attempt>);

struct Attempt {
    scope: Arc<Scope>,
    place: Place,
    over: AtomicBool,
    pause: AtomicU8,
    steps_in_flight: AtomicUsize,
    keys: Mutex<BTreeSet<String>>,
    /// Wakes the task when a clone in another one pauses it.
    waker: AtomicWaker,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub node: u32,
    /// The task's position among the due ones.
    pub task: u32,
    pub step: u64,
    pub attempt: u32,
}

/// Why a task stopped short of a result. A later reason outweighs an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pause {
    Waiting = 1,
    Drained = 2,
}

/// One graph within a run: the root, or a subgraph under one task.
pub(crate) struct Scope {
    pub host: Arc<Host>,
    pub names: Arc<[Name]>,
    pub parent: Option<Context>,
    pub path: Path,
    /// The names of the subgraph nodes around it, each with a slash.
    pub prefix: String,
}

impl Scope {
    pub(crate) fn root(host: Arc<Host>, names: Arc<[Name]>) -> Self {
        Self {
            host,
            names,
            parent: None,
            path: Path::new(),
            prefix: String::new(),
        }
    }

    pub(crate) fn under(parent: &Context, names: Arc<[Name]>) -> Self {
        let (host, prefix) = (parent.0.scope.host.clone(), parent.node() + "/");
        Self {
            host,
            names,
            parent: Some(parent.clone()),
            path: parent.path(),
            prefix,
        }
    }

    pub(crate) fn node(&self, index: u32) -> String {
        format!("{}{}", self.prefix, self.names[index as usize])
    }

    pub(crate) fn path_of(&self, task: u32) -> Path {
        [&self.path[..], &[task]].concat()
    }

    pub(crate) fn push(&self, record: Record) -> Result<()> {
        self.push_for(self.parent.as_ref(), record)
    }

    /// Checks under the journal's lock, so that a straggler cannot write into the next superstep.
    fn push_for(&self, author: Option<&Context>, record: Record) -> Result<()> {
        let mut book = self.host.journal.book();
        if author.is_some_and(Context::is_over) {
            Err(outlived())
        } else {
            book.push(record)
        }
    }
}

fn outlived() -> Error {
    Error::usage("the context is used after its task has ended")
}

impl Context {
    /// The thread's id. It is empty in a run without a thread.
    pub fn thread(&self) -> &str {
        &self.host().thread
    }

    /// The node's name, after those of the subgraphs around it: `research/fetch`.
    pub fn node(&self) -> String {
        self.0.scope.node(self.0.place.node)
    }

    /// The number of this superstep in the node's own graph. Input counts as one.
    pub fn superstep(&self) -> u64 {
        self.0.place.step
    }

    /// The number of this attempt, from 1. Only failures count, not pauses.
    pub fn attempt(&self) -> u32 {
        self.0.place.attempt
    }

    /// The time by the graph's clock. It differs when the node runs again, unless read in a step.
    pub fn now(&self) -> SystemTime {
        self.host().clock.now()
    }

    /// The value of this type that was given to [`Run::context`](crate::Run::context) or
    /// [`Graph::with_context`](crate::Graph::with_context). Such values are never stored.
    pub fn get<T: 'static>(&self) -> Result<&T> {
        let missing = || {
            Error::usage(format!(
                "the run has no context of type `{}`",
                std::any::type_name::<T>()
            ))
        };
        self.host().extensions.get().ok_or_else(missing)
    }

    /// The graph's store.
    pub fn store(&self) -> Result<&Store> {
        self.host()
            .store
            .as_ref()
            .ok_or_else(|| Error::usage("the graph has no store; see `with_store`"))
    }

    /// Sends a custom event to whoever watches the run. It waits if they are far behind.
    pub async fn emit<T: Serialize + ?Sized>(&self, name: &str, data: &T) -> Result<()> {
        if let Some(watcher) = self.host().watching(Topic::Custom) {
            let invalid = |cause| {
                Error::new(ErrorKind::InvalidValue, format!("event `{name}`")).caused_by(cause)
            };
            let data = serde_json::to_value(data).map_err(invalid)?;
            watcher
                .send(Signal::Custom {
                    task: self.info(),
                    name: name.into(),
                    data,
                })
                .await;
        }
        Ok(())
    }

    /// Sends the next piece of the text whose id is `message`, as a model writes it.
    pub async fn token(&self, message: &str, text: &str) {
        if let Some(watcher) = self.host().watching(Topic::Tokens) {
            watcher
                .send(Signal::Token {
                    task: self.info(),
                    message: message.into(),
                    text: text.into(),
                })
                .await;
        }
    }

    pub(crate) fn new(scope: Arc<Scope>, place: Place) -> Self {
        let (over, pause, steps_in_flight, keys, waker) = Default::default();
        Self(Arc::new(Attempt {
            scope,
            place,
            over,
            pause,
            steps_in_flight,
            keys,
            waker,
        }))
    }

    /// Becomes the context of another attempt, in the same allocation if no clone is left.
    #[inline]
    pub(crate) fn renew(&mut self, place: Place) {
        match Arc::get_mut(&mut self.0) {
            Some(attempt) => {
                (
                    attempt.place,
                    *attempt.over.get_mut(),
                    *attempt.pause.get_mut(),
                ) = (place, false, 0);
                let keys = attempt.keys.get_mut();
                if !keys.is_empty() {
                    keys.clear();
                }
            }
            None => *self = Self::new(self.0.scope.clone(), place),
        }
    }

    #[inline]
    pub(crate) fn host(&self) -> &Host {
        &self.0.scope.host
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        self.0.place
    }

    pub(crate) fn scope(&self) -> &Arc<Scope> {
        &self.0.scope
    }

    pub(crate) fn path(&self) -> Path {
        self.0.scope.path_of(self.0.place.task)
    }

    pub(crate) fn info(&self) -> TaskInfo {
        TaskInfo {
            node: self.node(),
            id: self.identity(None),
            superstep: self.superstep(),
            attempt: self.attempt(),
        }
    }

    /// A hash of where this task stands in which branch of which thread, and of the key.
    pub(super) fn identity(&self, key: Option<&str>) -> String {
        let mut hasher = Sha256::new();
        hasher.update(self.host().branch.0);
        hasher.update(self.thread());
        for task in self.ancestry() {
            hasher.update([0xFF]);
            hasher.update(task.0.place.step.to_be_bytes());
            hasher.update(task.0.place.task.to_be_bytes());
        }
        key.inspect(|key| hasher.update([b"/", key.as_bytes()].concat()));
        hex::encode(&hasher.finalize()[..16])
    }

    fn ancestry(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |task| task.0.scope.parent.as_ref())
    }

    /// Looks at what this task has recorded.
    pub(crate) fn recall<T>(&self, look: impl FnOnce(&TaskProgress) -> Option<T>) -> Option<T> {
        look(
            self.host()
                .journal
                .book()
                .ledger
                .progress
                .tasks
                .get(&self.path())?,
        )
    }

    pub(super) fn record(&self, entry: Entry) -> Result<()> {
        self.0.scope.push_for(
            Some(self),
            Record::Task {
                path: self.path(),
                entry,
            },
        )
    }

    /// Records the failures so far of the node or of one of its steps.
    pub(crate) async fn record_attempts(
        &self,
        key: Option<&str>,
        attempts: Attempts,
    ) -> Result<()> {
        let entry = Entry::Failed {
            key: key.map(Into::into),
            attempts,
        };
        match key {
            Some(_) => self.record(entry)?,
            None => self.0.scope.push(Record::Task {
                path: self.path(),
                entry,
            })?,
        }
        // A count that starts anew can wait for the write that reports the failure.
        if attempts.failed > 0 {
            self.settle().await
        } else {
            Ok(())
        }
    }

    /// Writes from a task of its own. A node may leave a step unpolled for a while, as a buffered
    /// stream does, and must not hold up all other writes meanwhile.
    pub(super) async fn settle(&self) -> Result<()> {
        let journal = self.host().journal.clone();
        if !journal.is_stored() {
            return Ok(());
        }
        let written = tokio::spawn(async move { journal.settle().await }).await;
        written.map_err(|cause| Error::storage("the write was lost", cause))?
    }

    /// Reserves a key for the rest of this attempt.
    pub(super) fn reserve(&self, key: &Key) -> Result<()> {
        if self.is_over() {
            return Err(outlived());
        }
        if IN_STEP.try_with(|owner| *owner == self.address()) == Ok(true) {
            return Err(Error::usage(format!(
                "`{key}` is used inside a step, which cannot ask, sleep or nest"
            )));
        }
        if !self.0.keys.lock().insert(key.0.clone()) {
            return Err(Error::usage(format!(
                "the key `{key}` is used twice; in a loop, use `(\"{key}\", round)`"
            )));
        }
        Ok(())
    }

    /// Marks `body` as the inside of a step.
    pub(super) fn in_step<F: Future>(&self, body: F) -> impl Future<Output = F::Output> {
        IN_STEP.scope(self.address(), body)
    }

    pub(super) fn in_flight(&self) -> InFlight<'_> {
        self.0.steps_in_flight.fetch_add(1, Ordering::SeqCst);
        InFlight(&self.0)
    }

    pub(crate) fn has_steps_in_flight(&self) -> bool {
        self.0.steps_in_flight.load(Ordering::SeqCst) > 0
    }

    /// Stops the task for good. The driver drops it, so this never returns.
    pub(crate) async fn pause<T>(&self, why: Pause) -> T {
        self.0.pause.fetch_max(why as u8, Ordering::SeqCst);
        self.0.waker.wake();
        std::future::pending().await
    }

    #[inline]
    pub(crate) fn paused(&self) -> Option<Pause> {
        match self.0.pause.load(Ordering::SeqCst) {
            0 => None,
            1 => Some(Pause::Waiting),
            _ => Some(Pause::Drained),
        }
    }

    pub(crate) fn wake_on_change(&self, waker: &std::task::Waker) {
        self.0.waker.register(waker);
    }

    #[inline]
    pub(crate) fn end(&self) {
        self.0.over.store(true, Ordering::Release);
    }

    fn is_over(&self) -> bool {
        self.ancestry()
            .any(|task| task.0.over.load(Ordering::Acquire))
    }

    fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

tokio::task_local! {
    /// The attempt whose step is being polled. A graph that runs inside a step has other attempts.
    static IN_STEP: usize;
}

pub(super) struct InFlight<'a>(&'a Attempt);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if self.0.steps_in_flight.fetch_sub(1, Ordering::SeqCst) == 1
            && self.0.pause.load(Ordering::SeqCst) != 0
        {
            self.0.waker.wake();
        }
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context")
            .field("thread", &self.thread())
            .field("node", &self.node())
            .finish_non_exhaustive()
    }
}

/// Names a step, question or timer within one task: `"price"`, or `("draft", round)` in a loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub(crate) String);

impl From<&str> for Key {
    fn from(key: &str) -> Self {
        Self(key.into())
    }
}

impl From<String> for Key {
    fn from(key: String) -> Self {
        Self(key)
    }
}

impl<A: Display, B: Display> From<(A, B)> for Key {
    fn from((a, b): (A, B)) -> Self {
        Self(format!("{a}/{b}"))
    }
}

impl<A: Display, B: Display, C: Display> From<(A, B, C)> for Key {
    fn from((a, b, c): (A, B, C)) -> Self {
        Self(format!("{a}/{b}/{c}"))
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
