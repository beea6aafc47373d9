//! Showing a run while it goes: the reply on standard output, and the work on standard error.

use anyhow::Result;
use serde_json::Value as Json;
use stepgraph::{Event, Update};
use stepgraph_agents::agent::Dialogue;
use stepgraph_agents::model::{Message, Role};

use super::report;
use crate::output;

/// How much of a call's arguments, or of its result, is shown.
const SUMMARY_CHARS: usize = 160;

#[derive(Default)]
pub(super) struct Progress {
    /// The id of the message whose text is being streamed.
    streaming: Option<String>,
    is_mid_line: bool,
}

impl Progress {
    pub(super) fn show(&mut self, event: Event<Dialogue>) -> Result<()> {
        match event {
            // A sub-agent's text is for the agent, and several of them may write at once.
            Event::Token {
                task,
                message,
                text,
                ..
            } if task.visit.is_none() => self.show_token(message, &text),
            Event::Update { update, .. } => self.show_update(&update.to_json()?, false),
            Event::SubgraphUpdate { update, .. } => self.show_update(&update, true),
            _ => Ok(()),
        }
    }

    pub(super) fn end_line(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_mid_line) {
            output::print("")?;
        }
        Ok(())
    }

    fn show_token(&mut self, message: String, text: &str) -> Result<()> {
        if self.streaming.as_ref().is_some_and(|id| *id != message) {
            self.end_line()?;
            output::print_note("That reply broke off, and begins again.");
        }
        self.streaming = Some(message);
        self.is_mid_line = !text.ends_with('\n');
        output::print_piece(text)
    }

    fn show_update(&mut self, update: &Json, is_sub_agent: bool) -> Result<()> {
        let margin = if is_sub_agent { "    (sub-agent) " } else { "" };
        self.end_line()?;
        for message in update["messages"].as_array().into_iter().flatten() {
            // The list may also hold the removal of a message, which shows nothing.
            let Ok(message) = serde_json::from_value::<Message>(message.clone()) else {
                continue;
            };
            if message.role == Role::Assistant && !is_sub_agent {
                self.end_reply(&message)?;
            }
            for call in &message.tool_calls {
                let args = shorten(&call.args.to_string());
                output::print_note(format_args!("{margin}→ {} {args}", call.name));
            }
            if message.role == Role::Tool {
                output::print_note(format_args!("{margin}← {}", shorten(&message.content)));
            }
        }
        if let Some(todos) = update["slots"].get("todos").filter(|_| !is_sub_agent) {
            report::show_todos(&serde_json::from_value::<Vec<_>>(todos.clone())?);
        }
        Ok(())
    }

    /// A reply that was recorded before a crash, or that no model wrote, has not been streamed.
    fn end_reply(&mut self, reply: &Message) -> Result<()> {
        let was_streamed = self.streaming.take().is_some();
        if was_streamed || reply.content.is_empty() {
            return Ok(());
        }
        output::print_piece(&reply.content)?;
        self.is_mid_line = !reply.content.ends_with('\n');
        self.end_line()
    }
}

fn shorten(text: &str) -> String {
    let text = text.trim_end();
    match text.char_indices().nth(SUMMARY_CHARS) {
        Some((cut, _)) => text[..cut].replace('\t', " ") + "…",
        None => text.replace('\t', " "),
    }
}
