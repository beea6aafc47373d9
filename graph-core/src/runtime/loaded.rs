//! A thread in memory, and the cache that spares reading it for every run.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use crate::checkpoint::{Summary, Tip};
use crate::clock::Time;
use crate::error::{Error, Result};
use crate::graph::Topology;
use crate::log::{CheckpointId, Position, Reader};
use crate::machine::{self, Machine};
use crate::record::{Id, Ledger, Snapshot};
use crate::state::State;

#[derive(Clone)]
pub(super) struct Loaded<S> {
    pub position: Position,
    pub ledger: Ledger,
    pub state: Arc<S>,
    /// An error if the due tasks no longer fit the graph. New input can still replace them.
    pub machine: Result<Machine>,
    /// It differs from what the log adds up to, so a snapshot has to come before any other record.
    pub unsaved: bool,
}

impl<S: State> Loaded<S> {
    pub(super) fn new(graph: &Topology<S>, thread: &str, now: Time) -> Self {
        Self {
            position: Position {
                summary: Summary::new(thread, &graph.outline.diagram.name, now),
                sizes: <_>::default(),
            },
            ledger: Ledger {
                version: graph.schema.version(),
                branch: Id::random(),
                ..Ledger::default()
            },
            state: Arc::default(),
            machine: Ok(Machine::default()),
            unsaved: true,
        }
    }

    /// The thread as it stands or, as the start of a new branch, as it stood at a checkpoint.
    pub(super) async fn read(
        graph: &Topology<S>,
        reader: Reader<'_>,
        summary: Summary,
        at: Option<CheckpointId>,
    ) -> Result<Self> {
        if summary.graph() != graph.outline.diagram.name {
            return Err(Error::incompatible(format!(
                "belongs to the graph `{}`",
                summary.graph()
            )));
        }
        let Some(id) = at else {
            let (position, snapshot) = reader.head(summary).await?;
            return Self::fit(graph, position, snapshot);
        };
        let mut snapshot = reader.checkpoint(id).await?.into_snapshot();
        snapshot.ledger.branch = Id::random();
        snapshot.ledger.progress.clear();
        let loaded = Self::fit(
            graph,
            Position {
                summary,
                sizes: <_>::default(),
            },
            snapshot,
        )?;
        Ok(Self {
            unsaved: true,
            ..loaded
        })
    }

    fn fit(graph: &Topology<S>, position: Position, snapshot: Snapshot) -> Result<Self> {
        let Snapshot {
            mut ledger,
            mut frontier,
            mut values,
            ..
        } = snapshot;
        let version = std::mem::replace(&mut ledger.version, graph.schema.version());
        let state = Arc::new(graph.schema.upgrade(version, &mut values)?);
        let stored = (frontier.clone(), ledger.progress.clone());
        let machine = machine::upgrade(graph, version, &[], &mut frontier, &mut ledger.progress);
        let same = version == ledger.version && graph.schema.matches(&values) && machine.is_ok();
        let unsaved = !same || stored.0 != frontier || stored.1 != ledger.progress;
        Ok(Self {
            position,
            ledger,
            state,
            machine,
            unsaved,
        })
    }

    /// A stand-in for the memory that it takes: the bytes that a cold read would go through.
    fn weight(&self) -> usize {
        self.position.sizes.snapshot + self.position.sizes.since
    }
}

/// The threads that ran last. An entry counts only while its tip is the stored one.
pub(super) struct ThreadCache<S>(Mutex<(LruCache<String, Loaded<S>>, usize)>);

const MAX_THREADS: usize = 1024;
const MAX_WEIGHT: usize = 128 << 20;

impl<S: State> ThreadCache<S> {
    /// Removes the entry, so that the run owns the state and need not copy it.
    pub(super) fn take(&self, thread: &str, tip: Tip) -> Option<Loaded<S>> {
        let (threads, weight) = &mut *self.0.lock();
        let loaded = threads.pop(thread)?;
        *weight -= loaded.weight();
        Some(loaded).filter(|loaded| loaded.position.summary.tip == tip)
    }

    pub(super) fn peek(&self, thread: &str, tip: Tip) -> Option<Loaded<S>> {
        self.0
            .lock()
            .0
            .peek(thread)
            .filter(|loaded| loaded.position.summary.tip == tip)
            .cloned()
    }

    pub(super) fn put(&self, thread: &str, loaded: Loaded<S>) {
        let (threads, weight) = &mut *self.0.lock();
        *weight += loaded.weight();
        *weight -= threads
            .put(thread.into(), loaded)
            .map_or(0, |old| old.weight());
        while threads.len() > MAX_THREADS || (*weight > MAX_WEIGHT && threads.len() > 1) {
            *weight -= threads.pop_lru().map_or(0, |(_, old)| old.weight());
        }
    }
}

impl<S> Default for ThreadCache<S> {
    fn default() -> Self {
        Self(Mutex::new((LruCache::unbounded(), 0)))
    }
}
