//! What the server stores with a run and on its thread. Fields may be added, with defaults.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use stepgraph::{Summary, Tip};

use crate::objects::{Object, Run, RunStatus, Strategy, timestamp};
use crate::owner::Owner;
use crate::trace::TraceHeaders;

/// What a client sent with a run, for its nodes: `ctx.get::<Call>()`.
///
/// A run that a timer or a signal begins has those of the run that it goes on with. A child has only
/// the owner.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Call {
    /// Whose run it is; `None` on a server without keys.
    pub owner: Option<String>,
    /// The assistant's `config.configurable`, with the run's own entries over it.
    pub configurable: serde_json::Map<String, Json>,
    /// The assistant's `context`, with the run's own entries over it, or null.
    pub context: Json,
    /// The `config.tags` of the assistant and the run.
    pub tags: Vec<String>,
}

/// The data of an accepted run: all that the engine does not need in order to carry it out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunData {
    pub owner: Owner,
    /// Without it, the run is shown under its graph's name.
    pub assistant_id: Option<String>,
    pub metadata: Object,
    pub strategy: Strategy,
    /// The stream modes whose events are recorded.
    pub modes: Vec<String>,
    pub subgraphs: bool,
    pub configurable: Object,
    pub context: Json,
    pub tags: Vec<String>,
    /// The thread is deleted when the run ends.
    pub temporary: bool,
    pub webhook: Option<String>,
    pub trace: TraceHeaders,
    /// The other parts of the request that the run's `kwargs` show.
    pub request: Object,
    /// When release 1 had accepted the run, if it did.
    pub created_at: Option<String>,
}

impl Default for RunData {
    /// The data of a run that no client has asked for.
    fn default() -> Self {
        Self {
            owner: Owner::default(),
            assistant_id: None,
            metadata: Object::new(),
            strategy: Strategy::default(),
            modes: vec!["values".into(), "updates".into()],
            subgraphs: false,
            configurable: Object::new(),
            context: Json::Null,
            tags: Vec::new(),
            temporary: false,
            webhook: None,
            trace: TraceHeaders::new(),
            request: Object::new(),
            created_at: None,
        }
    }
}

impl RunData {
    /// Another program on the same database may have accepted a run with data of its own.
    pub(crate) fn from_json(data: Json) -> Self {
        serde_json::from_value(data).unwrap_or_default()
    }

    pub(crate) fn to_json(&self) -> Json {
        json!(self)
    }

    pub(crate) fn call(&self) -> Call {
        Call {
            owner: self.owner.0.clone(),
            configurable: self.configurable.clone(),
            context: self.context.clone(),
            tags: self.tags.clone(),
        }
    }

    /// The id by which the owner knows the thread that is stored under `key`.
    pub(crate) fn thread_id<'a>(&self, key: &'a str) -> &'a str {
        key.strip_prefix(&self.owner.prefix()).unwrap_or(key)
    }

    /// The run as clients see it before it has begun.
    pub(crate) fn to_run(&self, id: &str, thread: &str, graph: &str, created: SystemTime) -> Run {
        let mut kwargs = self.request.clone();
        let config = json!({ "configurable": self.configurable, "tags": self.tags });
        kwargs.extend([
            ("config".into(), config),
            ("context".into(), self.context.clone()),
            ("stream_mode".into(), json!(self.modes)),
            ("subgraphs".into(), json!(self.subgraphs)),
            ("temporary".into(), json!(self.temporary)),
            ("webhook".into(), json!(self.webhook)),
        ]);
        Run {
            run_id: id.into(),
            thread_id: self.thread_id(thread).into(),
            assistant_id: self.assistant_id.as_deref().unwrap_or(graph).into(),
            created_at: self.created_at.clone().unwrap_or(timestamp(created)),
            updated_at: timestamp(created),
            metadata: self.metadata.clone(),
            multitask_strategy: self.strategy,
            status: RunStatus::Pending,
            kwargs,
        }
    }
}

/// The key in the metadata of a thread that goes with its run, by which it is found after a crash.
pub(crate) const TEMPORARY_KEY: &str = "stepgraph_temporary";

/// Names a thread's latest run. It is written into the thread's metadata with that run's claim, so a
/// run that the engine began by itself has the same id on every replica and after a recovery.
#[derive(Serialize, Deserialize)]
pub(crate) struct Mark {
    pub run: String,
    pub owner: Owner,
    /// Whether the engine keeps the run's record. If not, the server does.
    #[serde(default)]
    pub is_accepted: bool,
    /// When the run was made, unless it is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<SystemTime>,
    /// Written by release 1 only: the thread before the run, for a rollback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Tip>,
}

impl Mark {
    pub(crate) const KEY: &str = "stepgraph_run";

    pub(crate) fn of(summary: &Summary) -> Option<Self> {
        Self::in_metadata(&summary.metadata())
    }

    pub(crate) fn in_metadata(metadata: &BTreeMap<String, Json>) -> Option<Self> {
        Self::deserialize(metadata.get(Self::KEY)?).ok()
    }
}
