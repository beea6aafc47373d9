//! Checks the body of a run, and turns it into a run of its graph and the data to store with it.

use std::time::Duration;

use serde_json::json;
use stepgraph::any::AnyRun;

use super::body::{Durability, OnCompletion, RunBody};
use super::config::{inherit_settings, step_limit};
use super::entry::{Settings, make_run, read_entry};
use crate::app::App;
use crate::assistants;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, check_metadata};
use crate::owner::{Owner, ThreadId};
use crate::run_data::RunData;
use crate::threads::checkpoint_id;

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
    let settings = take_settings(app, &mut body)?;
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
    let temporary = match body.on_completion {
        Some(choice) => choice == OnCompletion::Delete,
        None => thread.is_none(),
    };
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
        temporary,
        webhook: body.webhook,
        trace: Default::default(),
        request,
        created_at: None,
    };
    let entry = read_entry(graph, body.input, body.command)?;
    let key = thread.map(ThreadId::key);
    Ok(Prepared {
        run: make_run(graph, key.as_deref(), entry, settings, &data).await?,
        data,
        graph: graph.name().into(),
        delay,
    })
}

fn take_settings(app: &App, body: &mut RunBody) -> ApiResult<Settings> {
    let configurable = body.config.configurable.as_ref();
    let configured_id = configurable.and_then(|all| all.get("checkpoint_id")?.as_str());
    let id = body
        .checkpoint_id
        .take()
        .or(configured_id.map(String::from));
    Ok(Settings {
        step_limit: step_limit(app, &body.config)?,
        durability: durability(body)?,
        checkpoint: checkpoint_id(body.checkpoint.take(), id)?,
        pause_before: std::mem::take(&mut body.interrupt_before).into_vec(),
        pause_after: std::mem::take(&mut body.interrupt_after).into_vec(),
        concurrency: body.config.max_concurrency,
        strict_resume: body.strict_resume,
    })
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
    match Duration::try_from_secs_f64(seconds.unwrap_or(0.0)) {
        Ok(delay) if delay <= MAX_DELAY => Ok(delay),
        _ => Err(ApiError::invalid("`after_seconds` is from 0 to ten years")),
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
