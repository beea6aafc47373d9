//! The mode `tools`, which is read from a graph's `messages`: a call starts with the first task after
//! the message that asks for it, and ends with the message that answers it.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::messages::messages_in;
use super::output::Output;

#[derive(Default)]
pub(super) struct Tools {
    /// The tool's name for each call that has started and not ended, by the call's id.
    started: HashMap<String, Json>,
}

impl Tools {
    /// Reports the unanswered calls in `state`, on which a task has just started.
    pub(super) fn start_calls(&mut self, output: &mut Output, scope: &str, state: &Json) {
        let messages = messages_in(state);
        let Some(asking) = messages
            .iter()
            .rposition(|message| message["type"] != "tool")
        else {
            return;
        };
        let answers = &messages[asking + 1..];
        let Some(calls) = messages[asking]["tool_calls"].as_array() else {
            return;
        };
        for call in calls {
            let id = call["id"].as_str().unwrap_or_default();
            let is_answered = answers.iter().any(|answer| answer["tool_call_id"] == id);
            if is_answered {
                continue;
            }
            let earlier = self.started.insert(id.into(), call["name"].clone());
            if earlier.is_none() {
                output.send("tools", scope, || {
                    json!({ "event": "on_tool_start", "toolCallId": id, "name": call["name"], "input": call["args"] })
                });
            }
        }
    }

    pub(super) fn end_calls(&mut self, output: &mut Output, scope: &str, update: &Json) {
        for message in messages_in(update) {
            let id = message["tool_call_id"].as_str().unwrap_or_default();
            let Some(name) = self.started.remove(id) else {
                continue;
            };
            output.send("tools", scope, || {
                if message["status"] == "error" {
                    json!({ "event": "on_tool_error", "toolCallId": id, "name": name, "error": message["content"] })
                } else {
                    json!({ "event": "on_tool_end", "toolCallId": id, "name": name, "output": message })
                }
            });
        }
    }
}
