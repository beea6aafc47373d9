//! One attempt at a task: what the node's context and the driver share while the node runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering};
use std::task::Waker;

use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::events::TaskInfo;
use super::key::Key;
use super::pause::Pause;
use super::run_env::RunEnv;
use crate::error::{Error, Result};
use crate::record::{Id, Name, Path, Record, TaskProgress, TaskRecord};

/// One call of a node's function.
///
/// The node reaches it through its [`Context`](crate::Context), to record work and to pause. The
/// driver watches it while it polls the node, and ends it afterwards. What must stay true:
///
/// - Once it is paused it stays paused, whatever the node does next.
/// - Once it has ended it records nothing, so a stray clone of the context cannot write into a later
///   superstep.
/// - It uses each key once.
pub(crate) struct Attempt {
    pub scope: Arc<GraphScope>,
    pub position: TaskPosition,
    has_ended: AtomicBool,
    /// A [`Pause`], or 0 while the attempt is not paused.
    pause: AtomicU8,
    steps_in_flight: AtomicUsize,
    used_keys: Mutex<BTreeSet<String>>,
    /// Wakes the driver when the attempt is paused from another tokio task.
    driver_waker: AtomicWaker,
}

/// Which attempt at which task of a graph.
#[derive(Clone, Copy, Default)]
pub(crate) struct TaskPosition {
    /// The node's index in its graph.
    pub node: u32,
    /// The task's position among the due tasks.
    pub task: u32,
    pub superstep: u64,
    /// Counted from 1.
    pub attempt: u32,
}

/// One graph within a run: the root graph, or a subgraph that one task runs.
pub(crate) struct GraphScope {
    pub env: Arc<RunEnv>,
    /// The names of the graph's nodes, by index.
    node_names: Arc<[Name]>,
    /// The attempt that runs this graph. `None` for the root graph.
    pub parent: Option<Arc<Attempt>>,
    pub path: Path,
    /// The names of the subgraph nodes around the graph, each followed by a slash.
    pub prefix: String,
}

impl GraphScope {
    pub(crate) fn root(env: Arc<RunEnv>, node_names: Arc<[Name]>) -> Self {
        Self {
            env,
            node_names,
            parent: None,
            path: Path::new(),
            prefix: String::new(),
        }
    }

    pub(crate) fn inside(parent: &Arc<Attempt>, node_names: Arc<[Name]>) -> Self {
        Self {
            env: parent.scope.env.clone(),
            node_names,
            parent: Some(parent.clone()),
            path: parent.path(),
            prefix: parent.node_path() + "/",
        }
    }

    #[inline]
    pub(crate) fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    /// The node's name, after those of the subgraphs around it: `research/fetch`.
    pub(crate) fn node_path(&self, node: u32) -> String {
        format!("{}{}", self.prefix, self.node_names[node as usize])
    }

    /// Appends a record, unless the attempt that runs this graph has ended.
    pub(crate) fn append(&self, record: Record) -> Result<()> {
        match &self.parent {
            Some(parent) => parent.append(record),
            None => self.env.journal.append(record),
        }
    }
}

impl Attempt {
    pub(super) fn new(scope: Arc<GraphScope>, position: TaskPosition) -> Self {
        Self {
            scope,
            position,
            has_ended: AtomicBool::new(false),
            pause: AtomicU8::new(0),
            steps_in_flight: AtomicUsize::new(0),
            used_keys: Mutex::default(),
            driver_waker: AtomicWaker::new(),
        }
    }

    /// Makes this a new attempt in the same graph, which spares an allocation.
    #[inline]
    pub(super) fn reset(&mut self, position: TaskPosition) {
        self.position = position;
        *self.has_ended.get_mut() = false;
        *self.pause.get_mut() = 0;
        let used_keys = self.used_keys.get_mut();
        if !used_keys.is_empty() {
            used_keys.clear();
        }
    }

    #[inline]
    pub(crate) fn env(&self) -> &RunEnv {
        &self.scope.env
    }

    pub(crate) fn path(&self) -> Path {
        [&self.scope.path[..], &[self.position.task]].concat()
    }

    pub(crate) fn node_path(&self) -> String {
        self.scope.node_path(self.position.node)
    }

    pub(crate) fn info(&self) -> TaskInfo {
        TaskInfo {
            node: self.node_path(),
            id: self.stable_id(None),
            superstep: self.position.superstep,
            attempt: self.position.attempt,
        }
    }

    /// Names this task as the place where `error` happened.
    pub(crate) fn locate(&self, error: Error) -> Error {
        error.in_node(self.node_path(), self.position.superstep)
    }

    /// Identifies the task or, given a key, one of its steps. It is the same for every attempt and
    /// after a crash, and differs in any other thread, branch or superstep.
    pub(super) fn stable_id(&self, key: Option<&str>) -> String {
        let mut hasher = Sha256::new();
        hasher.update(self.env().branch.get_or_init(Id::random).0);
        hasher.update(self.env().thread.as_bytes());
        for attempt in self.self_and_ancestors() {
            // No text holds this byte, so the thread's id cannot run on into the numbers.
            hasher.update([0xFF]);
            hasher.update(attempt.position.superstep.to_be_bytes());
            hasher.update(attempt.position.task.to_be_bytes());
        }
        if let Some(key) = key {
            hasher.update("/");
            hasher.update(key);
        }
        hex::encode(&hasher.finalize()[..16])
    }

    /// Lets `read` see what this task has recorded, in this attempt and earlier ones.
    pub(crate) fn recorded<T>(&self, read: impl FnOnce(&TaskProgress) -> Option<T>) -> Option<T> {
        let path = self.path();
        let journal = &self.env().journal;
        journal.with_progress(|progress| read(progress.tasks.get(&path)?))
    }

    /// Appends a record of this task, unless the attempt has ended.
    pub(crate) fn record(&self, entry: TaskRecord) -> Result<()> {
        let path = self.path();
        self.append(Record::Task { path, entry })
    }

    /// Appends a record of this task for the driver, which does so after the attempt has ended.
    pub(crate) fn record_after_end(&self, entry: TaskRecord) -> Result<()> {
        let path = self.path();
        self.scope.append(Record::Task { path, entry })
    }

    /// Makes the records so far as durable as the run asks for.
    ///
    /// The write gets a tokio task of its own. A node may leave a step unpolled for a while, as a
    /// buffered stream does, and that must not hold up the run's other writes.
    pub(super) async fn persist(&self) -> Result<()> {
        let journal = self.env().journal.clone();
        if !journal.is_stored() {
            return Ok(());
        }
        match tokio::spawn(async move { journal.persist().await }).await {
            Ok(written) => written,
            Err(cause) => Err(Error::storage("the write was lost", cause)),
        }
    }

    /// Takes `key` for one step, question or timer. It fails where none of them can be recorded.
    pub(super) fn use_key(&self, key: &Key) -> Result<()> {
        self.check_not_ended()?;
        if STEP_OWNER.try_with(|owner| *owner == self.address()) == Ok(true) {
            return Err(Error::usage(format!(
                "`{key}` is used inside a step, which cannot ask, sleep or nest"
            )));
        }
        if !self.used_keys.lock().insert(key.0.clone()) {
            return Err(Error::usage(format!(
                "the key `{key}` is used twice; in a loop, use `(\"{key}\", round)`"
            )));
        }
        Ok(())
    }

    /// Runs `body` as the inside of a step, where [`use_key`](Self::use_key) fails.
    pub(super) fn inside_step<F: Future>(&self, body: F) -> impl Future<Output = F::Output> {
        STEP_OWNER.scope(self.address(), body)
    }

    /// Counts a step as in flight until the guard is dropped.
    pub(super) fn begin_step(&self) -> StepInFlight<'_> {
        self.steps_in_flight.fetch_add(1, Ordering::SeqCst);
        StepInFlight(self)
    }

    pub(crate) fn has_steps_in_flight(&self) -> bool {
        self.steps_in_flight.load(Ordering::SeqCst) > 0
    }

    /// Pauses the attempt. This never returns: the driver notices, and drops the node's future.
    pub(crate) async fn pause<T>(&self, reason: Pause) -> T {
        self.pause.fetch_max(reason as u8, Ordering::SeqCst);
        self.driver_waker.wake();
        std::future::pending().await
    }

    #[inline]
    pub(crate) fn paused(&self) -> Option<Pause> {
        match self.pause.load(Ordering::SeqCst) {
            0 => None,
            1 => Some(Pause::Waiting),
            _ => Some(Pause::Drained),
        }
    }

    /// Has `waker` woken when the attempt pauses, and when its last step in flight ends after that.
    pub(crate) fn wake_on_pause(&self, waker: &Waker) {
        self.driver_waker.register(waker);
    }

    #[inline]
    pub(crate) fn end(&self) {
        self.has_ended.store(true, Ordering::Release);
    }

    fn append(&self, record: Record) -> Result<()> {
        // The check runs under the journal's lock, so the superstep cannot be committed between the
        // check and the append.
        let journal = &self.env().journal;
        journal.append_checked(record, || self.check_not_ended())
    }

    /// An attempt in a subgraph also ends with the attempt that runs the subgraph.
    fn check_not_ended(&self) -> Result<()> {
        let mut attempts = self.self_and_ancestors();
        if attempts.any(|attempt| attempt.has_ended.load(Ordering::Acquire)) {
            return Err(Error::usage("the context is used after its task has ended"));
        }
        Ok(())
    }

    fn self_and_ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |attempt| attempt.scope.parent.as_deref())
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

tokio::task_local! {
    /// The address of the attempt whose step is being polled. A plain flag would not do: a step may
    /// run a whole other graph, whose nodes have steps of their own.
    static STEP_OWNER: usize;
}

pub(super) struct StepInFlight<'a>(&'a Attempt);

impl Drop for StepInFlight<'_> {
    fn drop(&mut self) {
        let attempt = self.0;
        let was_last = attempt.steps_in_flight.fetch_sub(1, Ordering::SeqCst) == 1;
        if was_last && attempt.paused().is_some() {
            attempt.driver_waker.wake();
        }
    }
}
