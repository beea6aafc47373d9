//! A thread in memory, read from its log and fitted to today's graph.

use std::sync::Arc;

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
    pub(super) fn size(&self) -> usize {
        self.position.read_cost.total()
    }

    pub(super) fn tip(&self) -> Tip {
        self.position.summary.tip
    }
}
