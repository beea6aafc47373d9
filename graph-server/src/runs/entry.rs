//! Reads a run's `input` or `command`, and makes the run that enters the thread with it.

use serde_json::Value as Json;
use stepgraph::any::{AnyRun, AnyThread};
use stepgraph::{AnyGraph, CheckpointId, Error, ErrorKind};

use super::answers;
use super::body::Names;
use super::result::read_status;
use crate::error::{ApiError, ApiResult};
use crate::objects::Object;
use crate::run_data::RunData;
use crate::warnings::warn_of_dropped_fields;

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

pub(super) fn read_entry(
    graph: &AnyGraph,
    input: Option<Object>,
    mut command: Object,
) -> ApiResult<Entry> {
    let resume = command.remove("resume");
    command.retain(|_, value| !value.is_null());
    let update = match command.remove("update") {
        Some(update) => Some(read_update(graph, update)?),
        None => None,
    };
    let go_to = match command.remove("goto") {
        Some(nodes) => read_go_to(nodes)?,
        None => Vec::new(),
    };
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
