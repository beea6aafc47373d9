//! A thread's status, as the routes of threads need it.

use serde_json::Value as Json;
use stepgraph::any::AnyStatus;
use stepgraph::{AnyGraph, CheckpointId, PendingQuestion, Result, SubgraphStatus};

/// A thread as it stands.
pub(crate) struct Standing {
    pub values: Json,
    pub checkpoint: Option<CheckpointId>,
    pub next: Vec<String>,
    pub questions: Vec<PendingQuestion>,
    pub subgraphs: Vec<SubgraphStatus>,
    pub error: Option<String>,
}

impl Standing {
    pub(crate) fn new(status: &AnyStatus) -> Result<Self> {
        Ok(Self {
            values: status.preview()?,
            checkpoint: status.checkpoint(),
            next: status.unfinished().into_iter().map(String::from).collect(),
            questions: status.questions(),
            subgraphs: status.subgraphs()?,
            error: status.error().map(String::from),
        })
    }

    pub(crate) async fn read(graph: &AnyGraph, thread: &str) -> Result<Self> {
        Self::new(&graph.thread(thread).status().await?)
    }
}
