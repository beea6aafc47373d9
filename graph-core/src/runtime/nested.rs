//! What subgraphs and called graphs have in common.
//!
//! Each has a driver of its own, which logs in the parent's thread under a path. When the task around
//! it runs again, it goes on from what it has logged.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::driver::Driver;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::machine::{self, Machine};
use crate::node::{GraphScope, RunEnv};
use crate::record::{Progress, Record, SubgraphProgress, TaskRecord};
use crate::state::State;

/// Does a nested graph's work in a tokio task of its own, which stops when this future is dropped.
///
/// Deep nesting would otherwise use up the stack: in a debug build a level takes up to 600 kB of it.
pub(super) async fn in_own_task<T: Send + 'static>(
    env: &RunEnv,
    work: BoxFuture<'static, Result<T>>,
) -> Result<T> {
    let spawned = tokio::spawn(env.spawned.track_future(work.in_current_span()));
    let lost = |cause| Error::new(ErrorKind::Node, "a nested graph was lost").caused_by(cause);
    AbortOnDropHandle::new(spawned).await.map_err(lost)?
}

/// Records that the graph at `scope` begins with the state `first` or, given none, its parent's.
pub(super) fn record_entry<C: State>(
    graph: &Topology<C>,
    scope: &GraphScope,
    first: Option<&C>,
) -> Result<()> {
    let encode = |state| graph.schema.encode_to_store(state, scope.env.reads_back);
    let values = first.map(encode).transpose()?;
    let version = graph.schema.version();
    let mut entries = vec![TaskRecord::Enter { version, values }];
    if graph.cleanup_node.is_some() {
        entries.push(TaskRecord::CleansUp);
    }
    for entry in entries {
        let path = scope.path.clone();
        scope.append(Record::Task { path, entry })?;
    }
    Ok(())
}

/// The graph's state as far as it has come, and the combined updates that led there. `shared` gives
/// its first state if that was its parent's.
pub(super) fn restore<C: State>(
    graph: &Topology<C>,
    recorded: &SubgraphProgress,
    shared: impl FnOnce() -> Result<Arc<C>>,
) -> Result<(Arc<C>, C::Update)> {
    let (mut state, update) = decode(graph, recorded, shared)?;
    graph
        .schema
        .apply(Arc::make_mut(&mut state), &mut update.clone(), None)?;
    Ok((state, update))
}

/// The graph's first state, and its combined updates since.
pub(super) fn decode<C: State>(
    graph: &Topology<C>,
    recorded: &SubgraphProgress,
    shared: impl FnOnce() -> Result<Arc<C>>,
) -> Result<(Arc<C>, C::Update)> {
    let state = match &recorded.start {
        Some(values) => Arc::new(graph.schema.decode(values)?),
        None => shared()?,
    };
    Ok((state, graph.schema.decode_update(&recorded.writes)?))
}

/// Fits the progress of the graph at `path` to this version of the program.
pub(super) fn upgrade<C: State>(
    graph: &Topology<C>,
    path: &[u32],
    progress: &mut Progress,
) -> Result<()> {
    let Some(mut recorded) = progress.subgraph(path).cloned() else {
        return Ok(());
    };
    let schema = &graph.schema;
    let version = recorded.version;
    if let Some(values) = &mut recorded.start {
        schema.upgrade(version, values)?;
    }
    schema.upgrade_writes(version, &mut recorded.writes)?;
    machine::upgrade(graph, version, path, &mut recorded.frontier, progress)?;
    recorded.version = schema.version();
    progress.tasks.entry(path.into()).or_default().subgraph = Some(Box::new(recorded));
    Ok(())
}

impl<C: State> Driver<C> {
    /// A driver that goes on from `recorded`, which is the default for a graph that has just begun.
    pub(super) fn nested(
        graph: &Arc<Topology<C>>,
        scope: GraphScope,
        state: Arc<C>,
        recorded: &SubgraphProgress,
    ) -> Result<Self> {
        let machine = Machine::load(graph, &recorded.frontier)?;
        let step_limit = if graph.is_workflow {
            u64::MAX
        } else {
            scope.env.settings.subgraph_step_limit
        };
        Ok(Self::new(
            graph.clone(),
            scope,
            state,
            machine,
            recorded.step,
            step_limit,
        ))
    }
}
