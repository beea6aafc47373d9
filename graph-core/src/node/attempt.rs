//! One attempt at a task: what the node's context and the driver share while the node runs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering};
use std::task::Waker;

use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

use super::events::TaskInfo;
use super::pause::Pause;
use super::run_env::RunEnv;
use super::work::Work;
use crate::error::{Error, Result};
use crate::progress::Arrivals;
use crate::record::{Call, Id, Name, Path, Record, TaskProgress, TaskRecord};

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
    /// The node runs only to hand over its undos. It pauses wherever it would begin new work.
    is_unwinding: AtomicBool,
    /// A wait in one branch of the node does not keep its other branches from going on.
    branches_run_on: AtomicBool,
    /// The steps that wait in place for a retry or a limit.
    steps_held_back: AtomicUsize,
    steps_in_flight: AtomicUsize,
    calls_in_flight: AtomicUsize,
    pub(super) work: Mutex<Work>,
    /// Wakes the branches of the node that wait for its other branches.
    pub(super) changed: Notify,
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

/// One graph within a run: the root graph, or a graph that one task runs or calls.
pub(crate) struct GraphScope {
    pub env: Arc<RunEnv>,
    /// The names of the graph's nodes, by index.
    node_names: Arc<[Name]>,
    /// The attempt that runs this graph. `None` for the root graph.
    pub parent: Option<Arc<Attempt>>,
    pub path: Path,
    /// The names of the subgraph nodes around the graph, each followed by a slash.
    pub prefix: String,
    /// Tells the call from the others that `parent` makes. `None` unless it is a called graph.
    call_id: Option<String>,
    /// How many calls lead to the graph.
    pub call_depth: usize,
}

impl GraphScope {
    pub(crate) fn root(env: Arc<RunEnv>, node_names: Arc<[Name]>) -> Self {
        Self {
            env,
            node_names,
            parent: None,
            path: Path::new(),
            prefix: String::new(),
            call_id: None,
            call_depth: 0,
        }
    }

    pub(crate) fn inside(parent: &Arc<Attempt>, node_names: Arc<[Name]>) -> Self {
        Self {
            env: parent.scope.env.clone(),
            node_names,
            parent: Some(parent.clone()),
            path: parent.path(),
            prefix: parent.node_path() + "/",
            call_id: None,
            call_depth: parent.scope.call_depth,
        }
    }

    /// The scope of the graph that `parent` has called with `key`.
    pub(crate) fn called(
        parent: &Arc<Attempt>,
        key: &str,
        call: &Call,
        node_names: Arc<[Name]>,
    ) -> Self {
        // A call that has started over does new work, which must not get the keys of the old.
        let call_id = match call.restarts {
            0 => key.into(),
            restarts => format!("{key}#{restarts}"),
        };
        Self {
            path: [&parent.path()[..], &[call.position]].concat(),
            prefix: format!("{}/{key}/", parent.node_path()),
            call_id: Some(call_id),
            call_depth: parent.scope.call_depth + 1,
            ..Self::inside(parent, node_names)
        }
    }

    /// Identifies this visit to a subgraph or a called graph. `None` for the root graph.
    pub(crate) fn visit(&self) -> Option<String> {
        Some(self.parent.as_ref()?.stable_id(self.call_id.as_deref()))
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
            is_unwinding: AtomicBool::new(false),
            branches_run_on: AtomicBool::new(false),
            steps_held_back: AtomicUsize::new(0),
            steps_in_flight: AtomicUsize::new(0),
            calls_in_flight: AtomicUsize::new(0),
            work: Mutex::default(),
            changed: Notify::new(),
            driver_waker: AtomicWaker::new(),
        }
    }

    /// Makes this a new attempt in the same graph, which spares an allocation.
    #[inline]
    pub(super) fn reset(&mut self, position: TaskPosition) {
        self.position = position;
        *self.has_ended.get_mut() = false;
        *self.pause.get_mut() = 0;
        *self.is_unwinding.get_mut() = false;
        *self.branches_run_on.get_mut() = false;
        let work = self.work.get_mut();
        if !work.is_empty() {
            *work = Work::default();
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
            visit: self.scope.visit(),
            scope: None,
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
            // Calls may begin in another order after a crash, so their positions would not do.
            if let Some(call_id) = &attempt.scope.call_id {
                hasher.update([0xFE]);
                hasher.update(call_id);
            }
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

    /// Ends the wait at `key` if its time has come, or something in `arrivals` is for it. Returns
    /// whether it has ended.
    pub(super) fn end_wait(&self, key: &str, arrivals: &Arrivals) -> Result<bool> {
        let env = self.env();
        let check = || self.check_not_ended();
        env.journal
            .end_wait(&self.path(), key, arrivals, env.now(), check)
    }

    /// Appends the records that `take` makes, given the number of the last signal of each name that
    /// the thread has taken. No other task can take one in between.
    pub(super) fn record_taking(
        &self,
        take: impl FnOnce(&BTreeMap<String, u64>) -> Vec<TaskRecord>,
    ) -> Result<()> {
        self.env().journal.take_signals(&self.path(), |taken| {
            self.check_not_ended()?;
            Ok(take(taken))
        })
    }

    /// Makes the records so far as durable as the run asks for.
    pub(super) async fn persist(&self) -> Result<()> {
        let journal = self.env().journal.clone();
        self.write(async move { journal.persist().await }).await
    }

    /// Makes the records so far durable, whatever the run asks for.
    pub(crate) async fn flush(&self) -> Result<()> {
        let journal = self.env().journal.clone();
        self.write(async move { journal.flush().await }).await
    }

    /// Gives a write a tokio task of its own. A node may leave a step unpolled for a while, as a
    /// buffered stream does, and that must not hold up the run's other writes.
    async fn write(&self, write: impl Future<Output = Result<()>> + Send + 'static) -> Result<()> {
        if !self.env().journal.is_stored() {
            return Ok(());
        }
        match tokio::spawn(write).await {
            Ok(written) => written,
            Err(cause) => Err(Error::storage("the write was lost", cause)),
        }
    }

    /// Runs `body` as the inside of a step, where no key can be used.
    pub(super) fn inside_step<F: Future>(&self, body: F) -> impl Future<Output = F::Output> {
        STEP_OWNER.scope(self.address(), body)
    }

    pub(super) fn is_inside_step(&self) -> bool {
        STEP_OWNER.try_with(|owner| *owner == self.address()) == Ok(true)
    }

    /// Counts a step as in flight until the guard is dropped. If the attempt pauses meanwhile, the
    /// step gets the grace period to finish.
    pub(crate) fn begin_step(&self) -> InFlight<'_> {
        InFlight::begin(self, &self.steps_in_flight)
    }

    /// Counts a call as in flight until the guard is dropped. If the attempt pauses meanwhile, the
    /// called graph runs on until it ends or pauses too, as a parallel task would.
    pub(crate) fn begin_call(&self) -> InFlight<'_> {
        InFlight::begin(self, &self.calls_in_flight)
    }

    /// Counts a step as held back until the guard is dropped.
    pub(super) fn hold_back_step(&self) -> InFlight<'_> {
        InFlight::begin(self, &self.steps_held_back)
    }

    /// Whether any branch of the node will go on by itself.
    pub(crate) fn is_busy(&self) -> bool {
        self.has_work_in_flight() || self.steps_held_back.load(Ordering::SeqCst) > 0
    }

    pub(crate) fn let_branches_run_on(&self) {
        self.branches_run_on.store(true, Ordering::SeqCst);
    }

    /// Whether the attempt is paused only because some branch waits, while the others may go on.
    pub(crate) fn runs_on(&self) -> bool {
        self.branches_run_on.load(Ordering::SeqCst)
            && self.paused() == Some(Pause::Waiting)
            && self.work.lock().abort.is_none()
    }

    /// Why no step or call may begin, if so. A paused task is about to be dropped, unless its
    /// branches run on. One that unwinds pauses wherever its record ends, and is not dropped for that.
    pub(crate) fn stops_new_work(&self) -> Option<Pause> {
        self.paused()
            .filter(|_| !self.runs_on() && !self.is_unwinding())
    }

    pub(crate) fn has_calls_in_flight(&self) -> bool {
        self.calls_in_flight.load(Ordering::SeqCst) > 0
    }

    pub(crate) fn has_work_in_flight(&self) -> bool {
        self.steps_in_flight.load(Ordering::SeqCst) > 0 || self.has_calls_in_flight()
    }

    /// Notes that the task's result may depend on what its thread is sent, and so may that of every
    /// task around it.
    pub(super) fn note_wait(&self) {
        for attempt in self.self_and_ancestors() {
            attempt.work.lock().has_waited = true;
        }
    }

    pub(crate) fn has_waited(&self) -> bool {
        self.work.lock().has_waited
    }

    pub(crate) fn begin_unwinding(&self) {
        self.is_unwinding.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_unwinding(&self) -> bool {
        self.is_unwinding.load(Ordering::SeqCst)
    }

    pub(super) fn wake_driver(&self) {
        self.driver_waker.wake();
    }

    /// Pauses the attempt. This never returns: the driver notices, and drops the node's future.
    pub(crate) async fn pause<T>(&self, reason: Pause) -> T {
        self.mark_paused(reason);
        std::future::pending().await
    }

    pub(super) fn mark_paused(&self, reason: Pause) {
        self.pause.fetch_max(reason as u8, Ordering::SeqCst);
        self.driver_waker.wake();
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

    pub(crate) fn append(&self, record: Record) -> Result<()> {
        // The check runs under the journal's lock, so the superstep cannot be committed between the
        // check and the append.
        let journal = &self.env().journal;
        journal.append_checked(record, || self.check_not_ended())
    }

    /// An attempt in a subgraph also ends with the attempt that runs the subgraph.
    pub(super) fn check_not_ended(&self) -> Result<()> {
        let mut attempts = self.self_and_ancestors();
        if attempts.any(|attempt| attempt.has_ended.load(Ordering::Acquire)) {
            return Err(Error::usage("the context is used after its task has ended"));
        }
        Ok(())
    }

    pub(super) fn self_and_ancestors(&self) -> impl Iterator<Item = &Self> {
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

/// Counts one step or call in one of an attempt's counters.
pub(crate) struct InFlight<'a> {
    attempt: &'a Attempt,
    count: &'a AtomicUsize,
}

impl<'a> InFlight<'a> {
    fn begin(attempt: &'a Attempt, count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::SeqCst);
        Self { attempt, count }
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let attempt = self.attempt;
        if self.count.fetch_sub(1, Ordering::SeqCst) > 1 {
            return;
        }
        attempt.changed.notify_waiters();
        if attempt.is_unwinding() || attempt.paused().is_some() {
            attempt.wake_driver();
        }
    }
}
