//! The modes `messages-tuple`, which sends each new piece of a message, and `messages`, which sends
//! the whole message so far.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};
use stepgraph::TaskInfo;

use super::output::{Output, split_path};
use crate::objects::step_number;

/// The messages in a state or an update.
pub(super) fn messages_in(fields: &Json) -> &[Json] {
    fields["messages"].as_array().map_or(&[], Vec::as_slice)
}

#[derive(Default)]
pub(super) struct Messages {
    /// The ids of the messages of which anything has been sent.
    seen: HashSet<String>,
    /// In the mode `messages`, those that are still being written.
    drafts: HashMap<String, Json>,
}

impl Messages {
    /// The keys of `fields` are those of LangChain's `AIMessageChunk`.
    pub(super) fn take_chunk(
        &mut self,
        output: &mut Output,
        task: &TaskInfo,
        id: String,
        fields: Json,
    ) {
        let (scope, node) = split_path(&task.node);
        let mut chunk = json!({ "type": "AIMessageChunk", "id": id, "content": "" });
        match fields {
            Json::Object(fields) => {
                for (key, value) in fields {
                    chunk[key] = value;
                }
            }
            other => chunk["additional_kwargs"] = json!({ "data": other }),
        }
        let step = step_number(task.superstep);
        let metadata = json!({ "langgraph_node": node, "langgraph_step": step });
        output.send("messages", scope, || json!([chunk, metadata]));
        if self.seen.insert(id.clone()) {
            output.send(
                "messages/metadata",
                scope,
                || json!({ &id: { "metadata": metadata } }),
            );
        }
        output.send("messages/partial", scope, || {
            let empty = json!({ "type": "ai", "id": id, "content": "", "tool_call_chunks": [] });
            let draft = self.drafts.entry(id).or_insert(empty);
            add_chunk(draft, &chunk);
            json!([draft])
        });
    }

    /// Sends the finished messages of a node's update.
    pub(super) fn take_update(&mut self, output: &mut Output, path: &str, update: &Json) {
        if !output.modes.has_any(&["messages", "messages-tuple"]) {
            return;
        }
        let (scope, node) = split_path(path);
        let metadata = json!({ "langgraph_node": node });
        for message in messages_in(update) {
            let Some(id) = message["id"]
                .as_str()
                .filter(|_| message["type"].is_string())
            else {
                continue;
            };
            let is_new = self.seen.insert(id.into());
            if is_new {
                output.send("messages", scope, || json!([message, metadata]));
                output.send(
                    "messages/metadata",
                    scope,
                    || json!({ id: { "metadata": metadata } }),
                );
            }
            if is_new || self.drafts.remove(id).is_some() {
                output.send("messages/complete", scope, || json!([message]));
            }
        }
    }
}

fn add_chunk(draft: &mut Json, chunk: &Json) {
    append_text(&mut draft["content"], &chunk["content"]);
    let Some(calls) = draft["tool_call_chunks"].as_array_mut() else {
        return;
    };
    for piece in chunk["tool_call_chunks"].as_array().into_iter().flatten() {
        let begun = calls
            .iter_mut()
            .find(|call| call["index"] == piece["index"]);
        match begun.and_then(|call| call.get_mut("args")) {
            Some(args) => append_text(args, &piece["args"]),
            None => calls.push(piece.clone()),
        }
    }
}

fn append_text(text: &mut Json, more: &Json) {
    match (text, more) {
        (Json::String(text), Json::String(more)) => text.push_str(more),
        (text @ Json::Null, more) => *text = more.clone(),
        _ => {}
    }
}
