//! The part of `show` that says what holds a thread up: its waits, signals, failures and children.

use serde_json::{Value as Json, json};
use stepgraph::wait::{Reason, Waiting};
use stepgraph::{StandingFailure, Summary, ThreadView};

use crate::time::format_time;

pub(super) fn add_json(json: &mut Json, view: &ThreadView, children: &[Summary]) {
    json["waits"] = view.waits.iter().map(wait_json).collect();
    json["signals"] = json!(view.signals);
    json["refused_signals"] = json!(view.refused_signals);
    json["failures"] = view.failures.iter().map(failure_json).collect();
    json["children"] = children.iter().map(child_json).collect();
    json["usage"] = json!(view.usage);
}

fn wait_json(wait: &Waiting) -> Json {
    let mut json = match &wait.reason {
        Reason::Answer(id) => json!({ "kind": "answer", "question": id.to_string() }),
        Reason::Signal(name) => json!({ "kind": "signal", "name": name }),
        Reason::Child(id) => json!({ "kind": "child", "thread": id }),
        Reason::Timer => json!({ "kind": "timer" }),
        Reason::Retry(error) => json!({ "kind": "retry", "error": error }),
        Reason::Limit(name) => json!({ "kind": "limit", "name": name }),
        _ => json!({ "kind": "other" }),
    };
    json["node"] = json!(wait.node);
    json["key"] = json!(wait.key);
    json["until"] = json!(wait.until.map(format_time));
    json
}

fn failure_json(failure: &StandingFailure) -> Json {
    json!({ "key": failure.key, "message": failure.message })
}

fn child_json(child: &Summary) -> Json {
    json!({ "id": child.id(), "graph": child.graph(), "status": child.phase() })
}

/// Returns a label and a text for each line.
pub(super) fn lines(view: &ThreadView, children: &[Summary]) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    for wait in &view.waits {
        lines.push(("waits for", wait_text(wait)));
    }
    for (name, count) in &view.signals {
        lines.push(("signals", format!("{name}: {count} waiting")));
    }
    for reason in &view.refused_signals {
        lines.push(("refused", reason.clone()));
    }
    for failure in &view.failures {
        lines.push(("failure", format!("{}: {}", failure.key, failure.message)));
    }
    for child in children {
        lines.push(("child", format!("{} ({})", child.id(), child.phase())));
    }
    for (name, total) in &view.usage {
        lines.push(("usage", format!("{name}: {total}")));
    }
    lines
}

fn wait_text(wait: &Waiting) -> String {
    let mut text = format!("{} in {}", wait.reason, wait.node);
    if !wait.key.is_empty() {
        text += &format!(", at `{}`", wait.key);
    }
    if let Some(time) = wait.until {
        text += &format!(", until {}", format_time(time));
    }
    text
}
