//! The protocol's objects. Clients index them directly, so every key is always sent.

use std::collections::BTreeMap;
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use stepgraph::CheckpointId;
use stepgraph::catalog::json_contains;

use crate::error::{ApiError, ApiResult};

const MAX_METADATA: usize = 16 << 10;

pub(crate) type Object = serde_json::Map<String, Json>;

/// The id of a new thread, run, assistant or cron.
pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// Of one width, so that times sort as text.
pub(crate) fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_micros(time)
        .to_string()
        .replace('Z', "+00:00")
}

/// The protocol's number for a superstep. It counts a thread's first input as step 0.
pub(crate) fn step_number(superstep: u64) -> u64 {
    superstep.saturating_sub(1)
}

/// Refuses a value whose JSON has more than `max_bytes`. The error calls it `what`.
pub(crate) fn check_size(what: &str, value: &impl Serialize, max_bytes: usize) -> ApiResult<()> {
    let json = serde_json::to_vec(value).map_err(ApiError::invalid)?;
    if json.len() > max_bytes {
        return Err(ApiError::invalid(format_args!(
            "{what} takes at most {max_bytes} bytes"
        )));
    }
    Ok(())
}

pub(crate) fn check_metadata(metadata: &Object) -> ApiResult<()> {
    check_size("metadata", metadata, MAX_METADATA)
}

/// Whether `wanted` is a part of `object`, at any depth.
pub(crate) fn contains(object: &Object, wanted: &Object) -> bool {
    let has = |(key, part): (&String, &Json)| {
        object
            .get(key)
            .is_some_and(|value| json_contains(value, part))
    };
    wanted.iter().all(has)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ThreadStatus {
    Busy,
    Error,
    Idle,
    Interrupted,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Thread {
    pub thread_id: String,
    pub created_at: String,
    pub updated_at: String,
    pub metadata: Object,
    pub status: ThreadStatus,
    pub values: Json,
    /// By task id.
    pub interrupts: BTreeMap<String, Vec<Interrupt>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunStatus {
    Pending,
    Running,
    /// It ended, or stopped to ask.
    Success,
    Error,
    Timeout,
    /// It was cancelled.
    Interrupted,
}

impl RunStatus {
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

/// What becomes of a new run on a busy thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Strategy {
    Reject,
    #[default]
    Enqueue,
    Interrupt,
    Rollback,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Run {
    pub run_id: String,
    pub thread_id: String,
    pub assistant_id: String,
    pub created_at: String,
    pub updated_at: String,
    pub metadata: Object,
    pub multitask_strategy: Strategy,
    pub status: RunStatus,
    /// What the run was given: `input`, `command`, `config`, `context` and its options.
    #[serde(default)]
    pub kwargs: Object,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Checkpoint {
    pub thread_id: Option<String>,
    pub checkpoint_ns: Option<String>,
    pub checkpoint_id: Option<String>,
    pub checkpoint_map: Option<Object>,
}

impl Checkpoint {
    /// Ids have one width, since the React client compares them as text.
    pub(crate) fn new(thread: &str, id: Option<CheckpointId>) -> Self {
        let checkpoint_id = id.map(|id| format!("{:0>20}", id.to_string()));
        Self {
            thread_id: Some(thread.into()),
            checkpoint_ns: Some(String::new()),
            checkpoint_id,
            checkpoint_map: None,
        }
    }
}

/// A question that waits for its answer.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Interrupt {
    pub id: String,
    pub value: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_schema: Option<Json>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Task {
    pub id: String,
    pub name: String,
    pub error: Option<String>,
    pub interrupts: Vec<Interrupt>,
    pub checkpoint: Option<Checkpoint>,
    /// A subgraph's, if asked for.
    pub state: Option<Box<State>>,
    pub result: Json,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct State {
    pub values: Json,
    pub next: Vec<String>,
    pub tasks: Vec<Task>,
    pub interrupts: Vec<Interrupt>,
    pub checkpoint: Checkpoint,
    pub parent_checkpoint: Option<Checkpoint>,
    pub created_at: Option<String>,
    /// `source`, `step`, `parents`, `writes` and the run's own. At the head, also `questions`: the
    /// `name`, `node`, `deadline` and `default` of each interrupt, by its id.
    pub metadata: Object,
}
