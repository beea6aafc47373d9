//! The commands that act on a live thread: `signal`, `cancel` and `clear-failure`.

use std::collections::BTreeSet;
use std::io::Read;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Value as Json, json};
use stepgraph::wait::Reason;
use stepgraph::{Archive, ErrorKind, Phase, ThreadView};

use super::report::Report;

/// The most JSON that is read from standard input. A stored signal is limited to far less.
const MAX_INPUT: u64 = 16 << 20;

#[derive(clap::Args)]
pub(super) struct SignalArguments {
    thread: String,
    /// The signal's name, which is its type's unless that says otherwise
    name: String,
    /// Its value, or - to read that from standard input [default: null]
    #[arg(value_name = "JSON", allow_negative_numbers = true)]
    value: Option<String>,
    /// Drop the signal if one with this id has been sent to the thread before
    #[arg(long)]
    id: Option<String>,
    /// The thread's graph, which is needed only if the thread does not exist yet
    #[arg(long, value_name = "NAME")]
    graph: Option<String>,
    /// Send it even if the thread does not wait for it now; it is kept until the thread takes it
    #[arg(long)]
    keep: bool,
}

pub(super) async fn signal(archive: &Archive, arguments: SignalArguments) -> Result<Report> {
    let thread = &arguments.thread;
    let name = &arguments.name;
    let value = parse_value(arguments.value.as_deref())?;
    let graph = match archive.show(thread).await {
        Ok(view) => {
            if !arguments.keep {
                check_awaited(&view, name)?;
            }
            // The archive refuses a `--graph` that is not the thread's.
            arguments.graph.unwrap_or(view.summary.graph().into())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => match arguments.graph {
            Some(graph) if arguments.keep => graph,
            _ => bail!("{error}; to keep the signal until it does, give both --graph and --keep"),
        },
        Err(error) => return Err(error.into()),
    };
    let mut send = archive.signal_json(&graph, thread, name, value);
    if let Some(id) = arguments.id {
        send = send.id(id);
    }
    let is_new = send.await?;
    let text = if is_new {
        format!("sent {name} to {thread}")
    } else {
        format!("{thread} has had a signal with this id, so nothing was sent")
    };
    Ok(Report::new(json!({ "sent": is_new }), text))
}

fn parse_value(argument: Option<&str>) -> Result<Json> {
    let parsed = match argument {
        None => return Ok(Json::Null),
        Some("-") => {
            let mut input = Vec::new();
            let mut limited = std::io::stdin().take(MAX_INPUT + 1);
            let size = limited.read_to_end(&mut input)?;
            ensure!(
                size as u64 <= MAX_INPUT,
                "the signal is too large; the limit is 1 MiB"
            );
            serde_json::from_slice(&input)
        }
        Some(text) => serde_json::from_str(text),
    };
    parsed.map_err(|error| anyhow!("the signal's value is not JSON: {error}"))
}

/// Without the graph, this is the only check that can catch a mistyped name.
fn check_awaited(view: &ThreadView, name: &str) -> Result<()> {
    let mut awaited = BTreeSet::new();
    for wait in &view.waits {
        if let Reason::Signal(name) = &wait.reason {
            awaited.insert(name.as_str());
        }
    }
    if awaited.contains(name) {
        return Ok(());
    }
    let instead = if awaited.is_empty() {
        format!("is {} and waits for no signal", view.summary.phase())
    } else {
        let names = Vec::from_iter(awaited).join(", ");
        format!("waits for {names}, not for {name}")
    };
    let thread = view.summary.id();
    bail!("thread `{thread}`: {instead}; with --keep, the signal is kept until it is wanted")
}

pub(super) async fn cancel(archive: &Archive, thread: &str) -> Result<Report> {
    let had_work = archive.cancel(thread).await?;
    let phase = archive.show(thread).await?.summary.phase();
    let text = match phase {
        _ if !had_work => format!("{thread} has nothing left to cancel"),
        Phase::Cancelled => format!("cancelled {thread}"),
        _ => format!(
            "cancelled {thread}; its clean-up (children, undos or a clean-up node) is left to an \
             engine that has its graph"
        ),
    };
    let json = json!({ "cancelled": had_work, "status": phase });
    Ok(Report::new(json, text))
}

pub(super) async fn clear_failure(archive: &Archive, thread: &str, key: &str) -> Result<Report> {
    archive.clear_failure(thread, key).await?;
    let text = format!("cleared {key}; it is tried again when {thread} next runs");
    Ok(Report::new(json!({ "cleared": key }), text))
}
