//! Threads as text and as JSON.

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph::{Archive, Checkpoint, CheckpointId, PendingQuestion, Summary, ThreadView};

use super::Report;
use crate::output::time;

fn summary(thread: &Summary) -> Json {
    json!({
        "id": thread.id(), "graph": thread.graph(), "status": thread.phase(), "metadata": thread.metadata(),
        "created_at": time(thread.created_at()), "updated_at": time(thread.updated_at()), "wake_at": thread.wake_at().map(time),
    })
}

pub(super) fn list(threads: &[Summary]) -> Report {
    let line = |status: &str, updated: &str, graph: &str, id: &str| {
        format!("{status:9}  {updated:20}  {graph:12}  {id}")
    };
    let rows = threads.iter().map(|thread| {
        line(
            thread.phase().as_str(),
            &time(thread.updated_at()),
            thread.graph(),
            thread.id(),
        )
    });
    let lines: Vec<_> = std::iter::once(line("STATUS", "UPDATED", "GRAPH", "ID"))
        .chain(rows)
        .collect();
    Report::new(threads.iter().map(summary).collect(), lines.join("\n"))
}

/// Long values are for `--json`.
fn brief(json: &Json) -> String {
    let text = json.to_string();
    match text.char_indices().nth(200) {
        Some((cut, _)) => format!("{}… ({} bytes)", &text[..cut], text.len()),
        None => text,
    }
}

pub(super) fn thread(view: &ThreadView) -> Report {
    let question = |question: &PendingQuestion| {
        json!({
            "id": question.id().to_string(), "node": question.node(), "name": question.name(),
            "payload": question.payload(), "deadline": question.deadline().map(time),
        })
    };
    let (mut json, head) = (summary(&view.summary), view.head.as_ref());
    (json["checkpoint"], json["next"]) = (
        json!(head.map(Checkpoint::id)),
        json!(head.map(Checkpoint::next)),
    );
    (json["questions"], json["error"]) = (
        view.questions.iter().map(question).collect(),
        json!(view.error),
    );
    json["values"] = json!(head.map(|head| head.values().to_json()));

    let keys = [
        "id",
        "graph",
        "status",
        "error",
        "updated_at",
        "wake_at",
        "metadata",
        "checkpoint",
        "next",
        "questions",
    ];
    let line = |key: &&str| {
        format!(
            "{key:10}  {}",
            json[key]
                .as_str()
                .map_or_else(|| json[key].to_string(), String::from)
        )
    };
    let values = json["values"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(field, value)| format!("  {field} = {}", brief(value)));
    let text = keys
        .iter()
        .filter(|key| !json[key].is_null())
        .map(line)
        .chain(["values".into()])
        .chain(values)
        .collect::<Vec<_>>()
        .join("\n");
    Report::new(json, text)
}

pub(super) async fn history(
    archive: &Archive,
    thread: &str,
    before: Option<CheckpointId>,
    limit: usize,
) -> Result<Report> {
    let checkpoints = before
        .into_iter()
        .fold(archive.history(thread).limit(limit), |history, id| {
            history.before(id)
        })
        .await?;
    if checkpoints.is_empty() {
        // An unknown thread has an empty history, but deserves an error here.
        archive.show(thread).await?;
    }
    let json = |entry: &Checkpoint| {
        let changes: Json = entry
            .changes()
            .map(|(node, update)| json!({ "node": node, "update": update }))
            .collect();
        json!({
            "id": entry.id(), "parent": entry.parent(), "step": entry.superstep(), "time": time(entry.time()), "origin": entry.origin(),
            "metadata": entry.metadata(), "changes": changes, "next": entry.next(), "values": entry.values().to_json(),
        })
    };
    let text = |entry: &Checkpoint| {
        let parent = entry
            .parent()
            .map(|parent| format!(", after {parent}"))
            .unwrap_or_default();
        let head = format!(
            "checkpoint {}{parent}  {}  next: {:?}",
            entry.id(),
            time(entry.time()),
            entry.next()
        );
        entry.changes().fold(head, |text, (node, update)| {
            format!("{text}\n  {node}: {}", brief(&update))
        })
    };
    Ok(Report::new(
        checkpoints.iter().map(json).collect(),
        checkpoints.iter().map(text).collect::<Vec<_>>().join("\n"),
    ))
}
