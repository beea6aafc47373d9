//! From a request for a run to the order that is stored.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;
use stepgraph::{AnyGraph, Durability};

use super::input::{Names, check_metadata};
use super::states::checkpoint_id;
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::ledger::{Entry, Options, Order};
use crate::objects::{Checkpoint, Object, Run, RunStatus, Strategy, timestamp};
use crate::owner::ThreadId;

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum IfNotExists {
    #[default]
    Reject,
    Create,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum OnDisconnect {
    Cancel,
    #[default]
    Continue,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Writing {
    #[default]
    Sync,
    Async,
    Exit,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Config {
    configurable: Option<Object>,
    recursion_limit: Option<u64>,
    metadata: Option<Object>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct RunBody {
    /// A graph's name.
    assistant_id: String,
    /// Without it, the run carries on from the checkpoint.
    input: Option<Object>,
    /// `resume`, `update` and `goto`.
    command: Object,
    strict_resume: bool,
    checkpoint: Option<Checkpoint>,
    checkpoint_id: Option<String>,
    interrupt_before: Option<Names>,
    interrupt_after: Option<Names>,
    multitask_strategy: Strategy,
    pub if_not_exists: IfNotExists,
    /// Of `values`, `updates`, `messages-tuple`, `custom` and `tasks`. Others are skipped.
    stream_mode: Option<Names>,
    stream_subgraphs: bool,
    pub on_disconnect: OnDisconnect,
    config: Config,
    context: Json,
    metadata: Object,
    durability: Writing,
}

/// The names of the events that these modes give.
pub(super) fn events_of(modes: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    modes
        .into_iter()
        .map(|mode| mode.as_ref().trim_end_matches("-tuple").into())
        .collect()
}

/// A parent graph passes its whole state, so unknown fields are dropped, unless there are no others.
fn known_fields(graph: &AnyGraph, mut update: Object) -> ApiResult<Json> {
    let is_known = |name: &String| graph.has_field(name);
    if update.keys().any(is_known) {
        update.retain(|name, _| is_known(name));
    }
    let update = update.into();
    graph.check_update(&update)?;
    Ok(update)
}

fn entry(graph: &AnyGraph, input: Option<Object>, mut command: Object) -> ApiResult<Entry> {
    let mut take = |key| command.remove(key).filter(|value| !value.is_null());
    let (update, go_to) = (take("update"), take("goto"));
    let resume: Vec<_> = command.remove("resume").into_iter().collect();
    let go_to = go_to.map(serde_json::from_value).transpose();
    let go_to =
        Names::list(go_to.map_err(|_| ApiError::invalid("`goto` takes the names of nodes"))?);
    let update = match update {
        None => None,
        Some(Json::Object(fields)) => Some(fields),
        // Python may send the fields as pairs.
        Some(pairs) => {
            let pairs = serde_json::from_value::<Vec<(String, Json)>>(pairs);
            Some(
                pairs
                    .map_err(|_| ApiError::invalid("`update` must be an object"))?
                    .into_iter()
                    .collect(),
            )
        }
    };
    let update = update
        .map(|update| known_fields(graph, update))
        .transpose()?;
    match input {
        Some(input) if resume.is_empty() && update.is_none() && go_to.is_empty() => {
            Ok(Entry::Start(known_fields(graph, input)?))
        }
        Some(input) if !input.is_empty() => Err(ApiError::invalid(
            "a run takes `input` or `command`, not both",
        )),
        _ if !resume.is_empty() && !go_to.is_empty() => Err(ApiError::invalid(
            "a command takes `resume` or `goto`, not both",
        )),
        _ => Ok(Entry::Proceed {
            resume,
            update,
            go_to,
        }),
    }
}

impl RunBody {
    pub(super) fn into_order(
        self,
        app: &App,
        thread: ThreadId,
        temporary: bool,
    ) -> ApiResult<Order> {
        if self.assistant_id.is_empty() {
            return Err(ApiError::invalid("`assistant_id` is missing"));
        }
        let (graph, config) = (app.graph(&self.assistant_id)?, self.config);
        if config
            .recursion_limit
            .is_some_and(|steps| steps > app.limits.steps)
        {
            return Err(ApiError::invalid(format_args!(
                "`recursion_limit` is at most {}",
                app.limits.steps
            )));
        }
        let metadata = config
            .metadata
            .into_iter()
            .flatten()
            .chain(self.metadata)
            .collect();
        check_metadata(&metadata)?;
        let modes = events_of(Names::list(self.stream_mode));
        let options = Options {
            checkpoint: checkpoint_id(self.checkpoint, self.checkpoint_id)?,
            before: Names::list(self.interrupt_before),
            after: Names::list(self.interrupt_after),
            step_limit: config.recursion_limit,
            durability: match self.durability {
                Writing::Sync => Durability::EveryStep,
                Writing::Async => Durability::Pipelined,
                Writing::Exit => Durability::AtStop,
            },
            strict: self.strict_resume,
            modes: if modes.is_empty() {
                vec!["values".into()]
            } else {
                modes
            },
            subgraphs: self.stream_subgraphs,
            configurable: config.configurable.unwrap_or_default(),
            context: self.context,
            temporary,
            trace: Default::default(),
        };
        let now = timestamp(SystemTime::now());
        let run = Run {
            run_id: uuid::Uuid::now_v7().to_string(),
            thread_id: thread.id.clone(),
            assistant_id: self.assistant_id,
            created_at: now.clone(),
            updated_at: now,
            metadata,
            multitask_strategy: self.multitask_strategy,
            status: RunStatus::Pending,
        };
        Ok(Order {
            run,
            thread,
            entry: entry(graph, self.input, self.command)?,
            options,
        })
    }
}
