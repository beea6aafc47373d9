//! The commands that print threads: `list`, `show` and `history`.

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph::{Archive, Checkpoint, CheckpointId, PendingQuestion, Query, Summary, ThreadView};

use super::pending;
use super::report::Report;
use crate::output::{self, JsonList};
use crate::time::format_time;

/// The text output cuts a value off after this many characters. `--json` prints values whole.
const MAX_VALUE_CHARS: usize = 200;

/// The keys of a thread's JSON that the text of `threads show` has, in the order of its lines.
const SHOWN_KEYS: [&str; 11] = [
    "id",
    "graph",
    "parent",
    "status",
    "error",
    "updated_at",
    "wake_at",
    "metadata",
    "checkpoint",
    "next",
    "questions",
];

pub(super) async fn list(archive: &Archive, query: &Query) -> Result<Report> {
    let threads = archive.list(query).await?;
    let mut rows = vec![table_row("STATUS", "UPDATED", "GRAPH", "ID")];
    for thread in &threads {
        let status = thread.phase().as_str();
        let updated = format_time(thread.updated_at());
        rows.push(table_row(status, &updated, thread.graph(), thread.id()));
    }
    let json = threads.iter().map(summary_json).collect();
    Ok(Report::new(json, rows.join("\n")))
}

fn table_row(status: &str, updated: &str, graph: &str, id: &str) -> String {
    format!("{status:9}  {updated:20}  {graph:12}  {id}")
}

fn summary_json(thread: &Summary) -> Json {
    json!({
        "id": thread.id(),
        "graph": thread.graph(),
        "parent": thread.parent(),
        "status": thread.phase(),
        "metadata": thread.metadata(),
        "created_at": format_time(thread.created_at()),
        "updated_at": format_time(thread.updated_at()),
        "wake_at": thread.wake_at().map(format_time),
    })
}

pub(super) async fn thread(archive: &Archive, id: &str) -> Result<Report> {
    let view = archive.show(id).await?;
    let children = archive.list(&Query::new().parent(id)).await?;
    let mut json = thread_json(&view);
    pending::add_json(&mut json, &view, &children);
    let text = thread_text(&json, pending::lines(&view, &children));
    Ok(Report::new(json, text))
}

fn thread_json(view: &ThreadView) -> Json {
    let head = view.head.as_ref();
    let mut json = summary_json(&view.summary);
    json["checkpoint"] = json!(head.map(Checkpoint::id));
    json["next"] = json!(head.map(Checkpoint::next));
    json["questions"] = view.questions.iter().map(question_json).collect();
    json["error"] = json!(view.error);
    json["values"] = json!(head.map(|head| head.values().to_json()));
    json
}

fn question_json(question: &PendingQuestion) -> Json {
    json!({
        "id": question.id().to_string(),
        "node": question.node(),
        "name": question.name(),
        "payload": question.payload(),
        "deadline": question.deadline().map(format_time),
    })
}

/// Writes a line for each of the `SHOWN_KEYS` that has a value, then the `pending` lines, and then one
/// for each field of the state.
fn thread_text(thread: &Json, pending: Vec<(&str, String)>) -> String {
    let mut lines = Vec::new();
    for key in SHOWN_KEYS {
        match &thread[key] {
            Json::Null => {}
            Json::String(text) => lines.push(format!("{key:10}  {text}")),
            other => lines.push(format!("{key:10}  {other}")),
        }
    }
    for (label, text) in pending {
        lines.push(format!("{label:10}  {text}"));
    }
    lines.push("values".into());
    if let Some(fields) = thread["values"].as_object() {
        for (field, value) in fields {
            lines.push(format!("  {field} = {}", abbreviate(value)));
        }
    }
    lines.join("\n")
}

/// Prints each checkpoint as it is read, since all of them may not fit in memory.
pub(super) async fn history(
    archive: &Archive,
    thread: &str,
    before: Option<CheckpointId>,
    limit: usize,
    as_json: bool,
) -> Result<()> {
    let mut history = archive.history(thread).limit(limit);
    if let Some(id) = before {
        history = history.before(id);
    }
    let mut checkpoints = history.stream();
    let mut next = checkpoints.next().await.transpose()?;
    if next.is_none() {
        // The history of an unknown thread is empty, and `show` turns that case into an error.
        archive.show(thread).await?;
    }
    let mut list = as_json.then(JsonList::begin).transpose()?;
    while let Some(checkpoint) = next {
        match &mut list {
            Some(list) => list.push(&checkpoint_json(&checkpoint))?,
            None => output::print(checkpoint_text(&checkpoint))?,
        }
        next = checkpoints.next().await.transpose()?;
    }
    list.map_or(Ok(()), JsonList::end)
}

fn checkpoint_json(checkpoint: &Checkpoint) -> Json {
    let changes: Json = checkpoint
        .changes()
        .map(|(node, update)| json!({ "node": node, "update": update }))
        .collect();
    json!({
        "id": checkpoint.id(),
        "parent": checkpoint.parent(),
        "step": checkpoint.superstep(),
        "time": format_time(checkpoint.time()),
        "origin": checkpoint.origin(),
        "metadata": checkpoint.metadata(),
        "changes": changes,
        "next": checkpoint.next(),
        "values": checkpoint.values().to_json(),
    })
}

/// Writes a heading for the checkpoint, and a line for each node's update.
fn checkpoint_text(checkpoint: &Checkpoint) -> String {
    let id = checkpoint.id();
    let after_parent = match checkpoint.parent() {
        Some(parent) => format!(", after {parent}"),
        None => String::new(),
    };
    let time = format_time(checkpoint.time());
    let next = checkpoint.next();
    let heading = format!("checkpoint {id}{after_parent}  {time}  next: {next:?}");

    let mut lines = vec![heading];
    for (node, update) in checkpoint.changes() {
        lines.push(format!("  {node}: {}", abbreviate(&update)));
    }
    lines.join("\n")
}

fn abbreviate(value: &Json) -> String {
    let text = value.to_string();
    match text.char_indices().nth(MAX_VALUE_CHARS) {
        Some((cut, _)) => format!("{}… ({} bytes)", &text[..cut], text.len()),
        None => text,
    }
}
