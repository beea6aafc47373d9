//! A thread in memory, and the cache that spares reading it for every run.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use crate::checkpoint::{Summary, Tip};
use crate::clock::Time;
use crate::error::Result;
use crate::graph::Topology;
use crate::log::{CheckpointId, LogPosition, Reader};
use crate::machine::{self, Machine};
use crate::record::{Execution, Id, Snapshot};
use crate::state::State;

/// A thread between two runs, with its state decoded and its work fitted to today's graph.
///
/// A run takes it apart for its journal and its driver, and puts it together again when it stops.
#[derive(Clone)]
pub(super) struct LoadedThread<S> {
    pub position: LogPosition,
    pub execution: Execution,
    pub state: Arc<S>,
    /// An error if the due tasks no longer fit the graph. New input can still replace them.
    pub machine: Result<Machine>,
    /// The thread is new, forked or migrated, so it differs from what its log adds up to. A snapshot
    /// has to be appended before any other record.
    pub needs_snapshot: bool,
}

impl<S: State> LoadedThread<S> {
    /// A thread that does not exist yet.
    pub(super) fn new(graph: &Topology<S>, thread: &str, branch: Id, now: Time) -> Self {
        Self {
            position: LogPosition {
                summary: Summary::new(thread, &graph.outline.diagram.name, now),
                read_cost: Default::default(),
            },
            execution: Execution {
                version: graph.schema.version(),
                branch,
                ..Execution::default()
            },
            state: Arc::default(),
            machine: Ok(Machine::default()),
            needs_snapshot: true,
        }
    }

    /// Reads the thread as it stands.
    pub(super) async fn read(
        graph: &Topology<S>,
        reader: Reader<'_>,
        summary: Summary,
    ) -> Result<Self> {
        summary.check_graph(&graph.outline.diagram.name)?;
        let (position, snapshot) = reader.head(summary).await?;
        Self::upgrade(graph, position, snapshot)
    }

    /// Reads the thread as it stood at `checkpoint`, as the start of a new branch. `head` is how it
    /// stands now, if that can be read.
    pub(super) async fn read_fork(
        graph: &Topology<S>,
        reader: Reader<'_>,
        summary: Summary,
        checkpoint: CheckpointId,
        head: Option<Execution>,
    ) -> Result<Self> {
        summary.check_graph(&graph.outline.diagram.name)?;
        let mut snapshot = reader.checkpoint(checkpoint).await?.into_snapshot();
        snapshot.execution.branch = Id::random();
        snapshot.execution.progress.clear();
        // What has been spent and started outside the thread stays so on any branch.
        if let Some(head) = head {
            snapshot.execution.usage = head.usage;
            snapshot.execution.children = head.children;
        }
        let position = LogPosition {
            summary,
            read_cost: Default::default(),
        };
        let mut thread = Self::upgrade(graph, position, snapshot)?;
        thread.needs_snapshot = true;
        Ok(thread)
    }

    /// Decodes and migrates what was stored.
    fn upgrade(graph: &Topology<S>, position: LogPosition, snapshot: Snapshot) -> Result<Self> {
        let Snapshot {
            mut execution,
            mut frontier,
            mut values,
            ..
        } = snapshot;
        let stored_version = execution.version;
        let stored_frontier = frontier.clone();
        let stored_progress = execution.progress.clone();

        execution.version = graph.schema.version();
        let state = graph.schema.upgrade(stored_version, &mut values)?;
        let progress = &mut execution.progress;
        let machine = machine::upgrade(graph, stored_version, &[], &mut frontier, progress);

        let is_unchanged = stored_version == execution.version
            && graph.schema.has_same_fields(&values)
            && machine.is_ok()
            && stored_frontier == frontier
            && stored_progress == execution.progress;
        Ok(Self {
            position,
            execution,
            state: Arc::new(state),
            machine,
            needs_snapshot: !is_unchanged,
        })
    }

    /// An estimate of the memory that it takes.
    fn size(&self) -> usize {
        self.position.read_cost.total()
    }

    fn tip(&self) -> Tip {
        self.position.summary.tip
    }
}

const MAX_CACHED_THREADS: usize = 1024;
const MAX_CACHED_SIZE: usize = 128 << 20;

/// The threads of one graph that ran most recently.
///
/// Another process may have written to a thread since. So a caller names the tip that is stored now,
/// and gets the entry only if it has the same tip.
pub(super) struct ThreadCache<S>(Mutex<CacheEntries<S>>);

struct CacheEntries<S> {
    threads: LruCache<String, LoadedThread<S>>,
    /// The sum of the threads' sizes.
    size: usize,
}

impl<S: State> ThreadCache<S> {
    /// Removes the entry, so that the run owns the state and need not copy it.
    pub(super) fn take(&self, id: &str, tip: Tip) -> Option<LoadedThread<S>> {
        let mut entries = self.0.lock();
        let thread = entries.threads.pop(id)?;
        entries.size -= thread.size();
        (thread.tip() == tip).then_some(thread)
    }

    pub(super) fn get(&self, id: &str, tip: Tip) -> Option<LoadedThread<S>> {
        let entries = self.0.lock();
        let thread = entries.threads.peek(id)?;
        (thread.tip() == tip).then(|| thread.clone())
    }

    pub(super) fn put(&self, id: &str, thread: LoadedThread<S>) {
        let mut entries = self.0.lock();
        entries.size += thread.size();
        if let Some(replaced) = entries.threads.put(id.into(), thread) {
            entries.size -= replaced.size();
        }
        while entries.is_over_limit()
            && let Some((_, evicted)) = entries.threads.pop_lru()
        {
            entries.size -= evicted.size();
        }
    }
}

impl<S> CacheEntries<S> {
    /// The newest thread stays, however large it is.
    fn is_over_limit(&self) -> bool {
        let count = self.threads.len();
        count > MAX_CACHED_THREADS || (self.size > MAX_CACHED_SIZE && count > 1)
    }
}

impl<S> Default for ThreadCache<S> {
    fn default() -> Self {
        Self(Mutex::new(CacheEntries {
            threads: LruCache::unbounded(),
            size: 0,
        }))
    }
}
