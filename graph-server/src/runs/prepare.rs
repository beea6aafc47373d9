//! Checks the body of a run, and turns it into a run of its graph and the data to store with it.

use std::time::Duration;

use serde_json::{Value as Json, json};
use stepgraph::any::{AnyRun, AnyThread};
use stepgraph::engine::IfBusy;
use stepgraph::{AnyGraph, CheckpointId, Error, ErrorKind};

use super::answers;
use super::body::{Config, Durability, Names, OnCompletion, RunBody};
use super::result::read_status;
use crate::api::check_metadata;
use crate::app::App;
use crate::assistants::{self, Assistant};
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, Strategy};
use crate::owner::{Owner, ThreadId};
use crate::run_data::RunData;
use crate::threads::checkpoint_id;
use crate::warnings::warn_of_dropped_fields;

/// A run's `kwargs` show an input or a command of at most this many bytes, since they outlast the run.
const MAX_SHOWN_BYTES: usize = 64 << 10;

const MAX_DELAY: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// A run for [`Engine::accept`](stepgraph::Engine::accept) or a schedule.
pub(crate) struct Prepared {
    pub run: AnyRun,
    /// To be stored with it, as [`RunData::to_json`].
    pub data: RunData,
    pub graph: String,
    pub delay: Duration,
}

/// How a run begins.
pub(super) enum Entry {
    Input(Json),
    Command {
        /// An answer may be null.
        resume: Option<Json>,
        update: Option<Json>,
        go_to: Vec<String>,
    },
}

/// What the engine is told of a run besides its entry.
#[derive(Default)]
pub(super) struct Settings {
    pub checkpoint: Option<CheckpointId>,
    pub pause_before: Vec<String>,
    pub pause_after: Vec<String>,
    pub step_limit: u64,
    pub concurrency: Option<usize>,
    pub durability: stepgraph::Durability,
    pub strict_resume: bool,
}

/// With no `thread`, the run gets a new one from the engine, which is deleted when the run ends unless
/// the body says to keep it.
pub(crate) async fn prepare(
    app: &App,
    owner: &Owner,
    thread: Option<&ThreadId>,
    mut body: RunBody,
) -> ApiResult<Prepared> {
    refuse_unsupported(&body)?;
    let (graph, assistant) = assistants::resolve(app, owner, &body.assistant_id).await?;
    inherit_settings(&mut body, assistant)?;
    let delay = delay(body.after_seconds)?;
    let request = shown_request(&body);
    let configured = body.config.configurable.as_ref();
    let configured = configured.and_then(|all| all.get("checkpoint_id")?.as_str());
    let id = body.checkpoint_id.take().or(configured.map(String::from));
    let settings = Settings {
        step_limit: step_limit(app, &body.config)?,
        durability: durability(&body)?,
        checkpoint: checkpoint_id(body.checkpoint, id)?,
        pause_before: body.interrupt_before.into_vec(),
        pause_after: body.interrupt_after.into_vec(),
        concurrency: body.config.max_concurrency,
        strict_resume: body.strict_resume,
    };
    let mut metadata = body.config.metadata.unwrap_or_default();
    metadata.extend(body.metadata);
    check_metadata(&metadata)?;
    let mut modes = body.stream_mode.into_vec();
    if modes.is_empty() {
        modes.push("values".into());
    }
    if let Some(url) = &body.webhook {
        check_webhook(app, url).await?;
    }
    let data = RunData {
        owner: owner.clone(),
        assistant_id: Some(body.assistant_id),
        metadata,
        strategy: body.multitask_strategy,
        modes,
        subgraphs: body.stream_subgraphs,
        configurable: body.config.configurable.unwrap_or_default(),
        context: body.context,
        tags: body.config.tags.unwrap_or_default(),
        temporary: body
            .on_completion
            .map_or(thread.is_none(), |then| then == OnCompletion::Delete),
        webhook: body.webhook,
        trace: Default::default(),
        request,
        created_at: None,
    };
    let entry = entry(graph, body.input, body.command)?;
    let key = thread.map(ThreadId::key);
    Ok(Prepared {
        run: make_run(graph, key.as_deref(), entry, settings, &data).await?,
        data,
        graph: graph.name().into(),
        delay,
    })
}

/// Checks the `config` of an assistant as that of a run.
pub(crate) fn check_config(app: &App, config: &Object) -> ApiResult<()> {
    let config = read_config(config.clone())?;
    if config.max_concurrency == Some(0) {
        return Err(ApiError::invalid("`max_concurrency` is at least 1"));
    }
    step_limit(app, &config).map(drop)
}

fn read_config(config: Object) -> ApiResult<Config> {
    serde_path_to_error::deserialize(Json::Object(config))
        .map_err(|error| ApiError::invalid(format_args!("`config` does not fit: {error}")))
}

/// Puts the assistant's settings under the run's own.
fn inherit_settings(body: &mut RunBody, assistant: Assistant) -> ApiResult<()> {
    fn joined<T: Default + IntoIterator + Extend<T::Item>>(
        first: Option<T>,
        second: Option<T>,
    ) -> Option<T> {
        let mut all = first.unwrap_or_default();
        all.extend(second.unwrap_or_default());
        Some(all)
    }
    let base = read_config(assistant.config)?;
    let own = std::mem::take(&mut body.config);
    body.config = Config {
        configurable: joined(base.configurable, own.configurable),
        recursion_limit: own.recursion_limit.or(base.recursion_limit),
        max_concurrency: own.max_concurrency.or(base.max_concurrency),
        metadata: joined(base.metadata, own.metadata),
        tags: joined(base.tags, own.tags),
    };
    body.context = match body.context.take() {
        own if assistant.context.is_empty() => own,
        Json::Null => assistant.context.into(),
        Json::Object(own) => joined(Some(assistant.context), Some(own)).into(),
        own => own,
    };
    Ok(())
}

pub(super) fn if_busy(strategy: Strategy) -> IfBusy {
    match strategy {
        Strategy::Reject => IfBusy::Reject,
        Strategy::Enqueue => IfBusy::Enqueue,
        Strategy::Interrupt => IfBusy::Interrupt,
        Strategy::Rollback => IfBusy::RollBack,
    }
}

fn refuse_unsupported(body: &RunBody) -> ApiResult<()> {
    let why = if body.assistant_id.is_empty() {
        "`assistant_id` is missing"
    } else if !body.feedback_keys.is_empty() {
        "`feedback_keys` is not supported, since this server does not report to LangSmith"
    } else if body.langsmith_tracer.is_some() {
        "`langsmith_tracer` is not supported, since this server does not report to LangSmith"
    } else if body.config.max_concurrency == Some(0) {
        "`max_concurrency` is at least 1"
    } else {
        return Ok(());
    };
    Err(ApiError::invalid(why))
}

#[cfg(feature = "webhooks")]
async fn check_webhook(app: &App, url: &str) -> ApiResult<()> {
    let checked = super::webhook_client::check(url, app.allows_private_webhooks).await;
    checked.map_err(|why| ApiError::invalid(format_args!("`webhook` is refused: {why}")))
}

#[cfg(not(feature = "webhooks"))]
async fn check_webhook(_: &App, _: &str) -> ApiResult<()> {
    Err(ApiError::invalid(
        "`webhook` needs a server that was built with the feature `webhooks`",
    ))
}

fn delay(seconds: Option<f64>) -> ApiResult<Duration> {
    let delay = Duration::try_from_secs_f64(seconds.unwrap_or(0.0)).ok();
    delay
        .filter(|delay| *delay <= MAX_DELAY)
        .ok_or_else(|| ApiError::invalid("`after_seconds` is from 0 to ten years"))
}

fn step_limit(app: &App, config: &Config) -> ApiResult<u64> {
    let most = app.limits.steps;
    match config.recursion_limit.unwrap_or(most) {
        steps if steps <= most => Ok(steps),
        _ => Err(ApiError::invalid(format_args!(
            "`recursion_limit` is at most {most}"
        ))),
    }
}

fn durability(body: &RunBody) -> ApiResult<stepgraph::Durability> {
    match (body.durability, body.checkpoint_during) {
        (None | Some(Durability::Sync), None | Some(true)) => Ok(stepgraph::Durability::EveryStep),
        (Some(Durability::Async), None | Some(true)) => Ok(stepgraph::Durability::Pipelined),
        (Some(Durability::Exit), None) | (None | Some(Durability::Exit), Some(false)) => {
            Ok(stepgraph::Durability::AtStop)
        }
        _ => Err(ApiError::invalid(
            "`checkpoint_during` contradicts `durability`",
        )),
    }
}

/// A part that is too large is shown as an empty object.
fn shown_request(body: &RunBody) -> Object {
    let show = |part: Option<&Object>| match part.map(serde_json::to_vec) {
        Some(Ok(bytes)) if bytes.len() > MAX_SHOWN_BYTES => json!({}),
        _ => json!(part),
    };
    let command = Some(&body.command).filter(|command| !command.is_empty());
    Object::from_iter([
        ("input".into(), show(body.input.as_ref())),
        ("command".into(), show(command)),
    ])
}

fn entry(graph: &AnyGraph, input: Option<Object>, mut command: Object) -> ApiResult<Entry> {
    let resume = command.remove("resume");
    command.retain(|_, value| !value.is_null());
    let update = command
        .remove("update")
        .map(|update| read_update(graph, update))
        .transpose()?;
    let go_to = command
        .remove("goto")
        .map(read_go_to)
        .transpose()?
        .unwrap_or_default();
    // JavaScript's `RemoteGraph` names the class of the command.
    if let Some(other) = command.keys().find(|key| *key != "lg_name") {
        return Err(ApiError::invalid(format_args!(
            "a command's `{other}` is not supported"
        )));
    }
    let has_command = resume.is_some() || update.is_some() || !go_to.is_empty();
    match input {
        Some(input) if !has_command => Ok(Entry::Input(known_fields(graph, input)?)),
        Some(input) if !input.is_empty() => Err(ApiError::invalid(
            "a run takes `input` or `command`, not both",
        )),
        _ if resume.is_some() && !go_to.is_empty() => Err(ApiError::invalid(
            "a command takes `resume` or `goto`, not both, since `goto` replaces the task that asked",
        )),
        _ => Ok(Entry::Command {
            resume,
            update,
            go_to,
        }),
    }
}

fn read_update(graph: &AnyGraph, update: Json) -> ApiResult<Json> {
    let fields = match update {
        Json::Object(fields) => fields,
        // Python may send the fields as pairs.
        pairs => serde_json::from_value::<Vec<(String, Json)>>(pairs)
            .map(Object::from_iter)
            .map_err(|_| ApiError::invalid("`update` must be an object"))?,
    };
    known_fields(graph, fields)
}

fn read_go_to(nodes: Json) -> ApiResult<Vec<String>> {
    let nodes: Names = serde_json::from_value(nodes)
        .map_err(|_| ApiError::invalid("`goto` takes the names of nodes"))?;
    let rename = |node: String| {
        if node == "__end__" {
            "END".into()
        } else {
            node
        }
    };
    Ok(nodes.into_vec().into_iter().map(rename).collect())
}

/// A parent graph passes its whole state, so unknown fields are dropped, unless there are no others.
fn known_fields(graph: &AnyGraph, mut update: Object) -> ApiResult<Json> {
    if update.keys().any(|name| graph.has_field(name)) {
        warn_of_dropped_fields(graph, &update);
        update.retain(|name, _| graph.has_field(name));
    }
    let update = update.into();
    graph.check_update(&update)?;
    Ok(update)
}

pub(super) async fn make_run(
    graph: &AnyGraph,
    thread: Option<&str>,
    entry: Entry,
    mut settings: Settings,
    data: &RunData,
) -> stepgraph::Result<AnyRun> {
    let mut run = match (thread, entry) {
        (Some(thread), entry) => enter(&graph.thread(thread), entry, &mut settings).await?,
        (None, Entry::Input(input)) if settings.checkpoint.is_none() => graph.run(input),
        (None, _) => {
            return Err(Error::new(
                ErrorKind::Usage,
                "a run without a thread needs `input`",
            ));
        }
    };
    for (key, value) in &data.metadata {
        run = run.metadata(key, value.clone());
    }
    for node in settings.pause_before {
        run = run.pause_before(node);
    }
    for node in settings.pause_after {
        run = run.pause_after(node);
    }
    if let Some(checkpoint) = settings.checkpoint {
        run = run.at(checkpoint);
    }
    if let Some(nodes) = settings.concurrency {
        run = run.concurrency(nodes);
    }
    Ok(run
        .durability(settings.durability)
        .step_limit(settings.step_limit))
}

async fn enter(
    thread: &AnyThread,
    entry: Entry,
    settings: &mut Settings,
) -> stepgraph::Result<AnyRun> {
    // Clients name the head too, whose questions and finished tasks must not be lost to a new branch.
    if settings.checkpoint.is_some()
        && settings.checkpoint == read_status(thread).await?.checkpoint()
    {
        settings.checkpoint = None;
    }
    let (resume, update, go_to) = match entry {
        Entry::Input(input) => return Ok(thread.start(input).discard_pending()),
        Entry::Command {
            resume,
            update,
            go_to,
        } => (resume, update, go_to),
    };
    let mut run = match resume {
        None => thread.proceed(),
        Some(_) if settings.checkpoint.is_some() => {
            let message = "run from the earlier checkpoint first, then answer";
            return Err(Error::new(ErrorKind::NotAsked, message));
        }
        Some(resume) => {
            let pending = read_status(thread).await?.questions();
            thread.resume_all(answers::bind(&resume, &pending, settings.strict_resume)?)
        }
    };
    if let Some(update) = update {
        run = run.edit(update);
    }
    for node in go_to {
        run = run.go_to(node);
    }
    Ok(run.pass_breakpoints())
}
