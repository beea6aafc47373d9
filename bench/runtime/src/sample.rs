//! What a workload is given, and what it returns.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph::{Graph, MemoryCheckpointer, SledCheckpointer, State};

/// Where one repeat keeps its threads.
pub(crate) struct Place {
    pub store: &'static str,
    /// Made on first use, so that the other stores' runs do not follow a visit to the disk.
    pub folder: std::sync::LazyLock<tempfile::TempDir>,
}

impl Place {
    pub(crate) fn attach<S: State>(&self, graph: Graph<S>) -> Result<Graph<S>> {
        Ok(match self.store {
            "memory" => graph.with_checkpointer(MemoryCheckpointer::new()),
            "sled" => graph.with_checkpointer(SledCheckpointer::open(self.folder.path())?),
            _ => graph,
        })
    }
}

pub(crate) struct Sample {
    pub elapsed: Duration,
    pub units: u64,
    pub more: Json,
}

impl Sample {
    pub(crate) fn since(start: Instant, units: u64) -> Self {
        Self {
            elapsed: start.elapsed(),
            units,
            more: json!({}),
        }
    }
}
