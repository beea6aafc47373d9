//! The body of a request for a run.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::objects::{Checkpoint, Object, Strategy};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum IfNotExists {
    #[default]
    Reject,
    Create,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnDisconnect {
    Cancel,
    #[default]
    Continue,
}

/// What becomes of the thread of a run that was given none.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnCompletion {
    Delete,
    Keep,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Durability {
    Sync,
    Async,
    Exit,
}

/// One name, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name or a list of names")]
#[schemars(rename = "OneOrMoreNames")]
pub(crate) enum Names {
    One(String),
    Many(Vec<String>),
}

impl Default for Names {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Names {
    pub(super) fn into_vec(self) -> Vec<String> {
        match self {
            Self::One(name) => vec![name],
            Self::Many(names) => names,
        }
    }
}

/// Clients pass on their whole configuration, so other keys are their own business.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(rename = "RunConfig")]
pub(crate) struct Config {
    pub configurable: Option<Object>,
    pub recursion_limit: Option<u64>,
    /// The most nodes that run at a time.
    pub max_concurrency: Option<usize>,
    pub metadata: Option<Object>,
    pub tags: Option<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RunBody {
    /// An assistant's id, or a graph's name.
    pub assistant_id: String,
    /// Without it, the run carries on from the checkpoint.
    pub input: Option<Object>,
    /// `resume`, `update` and `goto`.
    pub command: Object,
    /// An answer to an interrupt that is not waiting fails the run.
    pub strict_resume: bool,
    pub checkpoint: Option<Checkpoint>,
    pub checkpoint_id: Option<String>,
    pub interrupt_before: Names,
    pub interrupt_after: Names,
    pub multitask_strategy: Strategy,
    pub if_not_exists: IfNotExists,
    pub after_seconds: Option<f64>,
    /// Of `values`, `updates`, `messages`, `messages-tuple`, `custom`, `tasks`, `tools`, `checkpoints`
    /// and `debug`. Others are skipped.
    pub stream_mode: Names,
    pub stream_subgraphs: bool,
    /// Every stream can be resumed, whatever this says.
    #[serde(rename = "stream_resumable")]
    pub _stream_resumable: bool,
    pub on_disconnect: OnDisconnect,
    pub on_completion: Option<OnCompletion>,
    pub config: Config,
    pub context: Json,
    pub metadata: Object,
    pub durability: Option<Durability>,
    /// The older way to choose between `sync` and `exit`.
    pub checkpoint_during: Option<bool>,
    /// An address to which the run is posted when it ends.
    pub webhook: Option<String>,
    /// Not supported.
    pub feedback_keys: Vec<String>,
    /// Not supported.
    pub langsmith_tracer: Option<Object>,
}
