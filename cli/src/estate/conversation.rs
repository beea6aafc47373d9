//! Running one turn of the real-estate assistant and printing it.

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph_agents::estate::{Assistant, Reply};
use stepgraph_agents::reuse::Choice;

use crate::output;

/// The assistant, with the thread and the user that the flags chose for all of its turns.
pub(super) struct Conversation<'a> {
    pub assistant: &'a Assistant,
    pub thread: &'a str,
    pub user: Option<&'a str>,
    pub as_json: bool,
}

/// What the person says in a turn.
pub(super) enum Input<'a> {
    Message(&'a str),
    /// The answer to the question with which the last turn ended.
    Answer(Choice),
}

/// What the assistant did in a turn.
pub(super) struct Turn {
    pub reply: Reply,
    /// Each event that the nodes emitted, as `{"event": name, "data": data}`.
    events: Vec<Json>,
}

impl Conversation<'_> {
    /// Runs a turn, and calls `on_event` with the name and the data of each event as it happens.
    pub(super) async fn run_turn(
        &self,
        input: Input<'_>,
        mut on_event: impl FnMut(&str, &Json) + Send,
    ) -> Result<Turn> {
        let mut events = Vec::new();
        let ask = match input {
            Input::Message(message) => self.assistant.ask(self.thread, message),
            Input::Answer(choice) => self.assistant.answer(self.thread, choice),
        };
        let reply = ask
            .user(self.user)
            .on_event(|name, data| {
                on_event(name, data);
                events.push(json!({ "event": name, "data": data }));
            })
            .await?;
        Ok(Turn { reply, events })
    }

    /// Prints the reply. JSON output has all of the events, and text output notes the fallbacks and
    /// the warnings about the data on standard error.
    pub(super) fn print_turn(&self, turn: Turn) -> Result<()> {
        if self.as_json {
            let mut json = json!(turn.reply);
            json["events"] = turn.events.into();
            return output::print_json(&json);
        }
        for event in &turn.events {
            if event["event"] == "fallback" {
                print_fallback(&event["data"]);
            }
        }
        // The text already names the searches that failed.
        for warning in &turn.reply.warnings {
            if !turn.reply.text.contains(warning) {
                output::print_note(format_args!("warning: {warning}"));
            }
        }
        output::print(&turn.reply.text)
    }
}

fn print_fallback(data: &Json) {
    let stage = data["stage"].as_str().unwrap_or_default();
    let to = data["to"].as_str().unwrap_or_default();
    let error = data["error"].as_str().unwrap_or_default();
    output::print_note(format_args!("{stage} fell back to {to}: {error}"));
}
