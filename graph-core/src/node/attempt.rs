//! One attempt at a task: what the node's context and the driver share while the node runs.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::events::TaskInfo;
use super::provided::Provided;
use super::run_env::RunEnv;
use super::work::{Activity, Work};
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
    pub(super) activity: Activity,
    pub(super) work: Mutex<Work>,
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
    /// The values of the context that called the graph, which its nodes inherit.
    pub provided: Provided,
    /// What a node has left for a later one with `Context::swap_scratch`.
    pub scratch: Mutex<Option<Box<dyn Any + Send>>>,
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
            provided: Provided::default(),
            scratch: Mutex::default(),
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
            provided: parent.scope.provided.clone(),
            scratch: Mutex::default(),
        }
    }

    /// The scope of the graph that `parent` has called with `key`.
    pub(crate) fn called(
        parent: &Arc<Attempt>,
        key: &str,
        call: &Call,
        provided: Provided,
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
            provided,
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
            activity: Activity::default(),
            work: Mutex::default(),
        }
    }

    /// Makes this a new attempt in the same graph, which spares an allocation.
    #[inline]
    pub(super) fn reset(&mut self, position: TaskPosition) {
        self.position = position;
        *self.has_ended.get_mut() = false;
        self.activity.reset();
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
        if !self.env().journal.can_wait() {
            let written = write.await;
            // A loop of steps that never waits must still let a cancel and other tasks through.
            tokio::task::coop::consume_budget().await;
            return written;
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
