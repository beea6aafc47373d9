//! A reply while it is being read.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::failure::unavailable;
use crate::model::call::{ToolCall, new_id};
use crate::model::error::ModelError;
use crate::model::message::{Message, StopReason};
use crate::model::part::{Part, Reasoning};
use crate::model::reply::Reply;
use crate::model::tokens::Tokens;
use crate::model::usage::Usage;

/// A reply longer than this is a server gone wrong.
const MAX_REPLY: usize = 16 << 20;
/// More than the tokens of any ordinary text have on average.
const BYTES_PER_TOKEN: usize = 8;

/// What has come of a reply so far. A wire's `read` adds to it, and the client passes the new
/// pieces on after each event.
///
/// It becomes a reply only if the server has said why it stopped. Its calls have distinct ids.
#[derive(Default)]
pub(super) struct Draft {
    text: String,
    /// The length in bytes past which the text is not read on.
    max_text: Option<usize>,
    reasoning: Vec<Reasoning>,
    calls: Vec<Call>,
    /// The position in `calls` of each of the wire's indexes.
    positions: HashMap<u64, usize>,
    ids: HashSet<String>,
    /// The tools' own names, by the names that were sent in their place.
    tool_names: HashMap<String, String>,
    unsent: Vec<Piece>,
    bytes_sent: usize,
    pub usage: Usage,
    pub stop_reason: Option<StopReason>,
    /// The text is a refusal, whatever the stop reason says.
    pub is_refusal: bool,
    /// No more events are to be read.
    pub is_closed: bool,
}

#[derive(Default)]
pub(super) struct Call {
    id: String,
    /// The id as the server gave it, which may be empty or that of another call.
    pub given_id: String,
    name: String,
    pub args: String,
    pub signatures: Vec<String>,
    pub extra_content: Option<Json>,
}

enum Piece {
    Text(String),
    Reasoning(String),
    Args(usize, String),
}

impl Draft {
    pub(super) fn new(tool_names: HashMap<String, String>, max_answer_tokens: Option<u32>) -> Self {
        Self {
            max_text: max_answer_tokens
                .map(|tokens| BYTES_PER_TOKEN.saturating_mul(tokens as usize)),
            tool_names,
            ..Self::default()
        }
    }

    pub(super) fn add_text(&mut self, text: &str) {
        if !text.is_empty() {
            self.text += text;
            self.unsent.push(Piece::Text(text.into()));
        }
    }

    pub(super) fn begin_reasoning(&mut self) {
        self.reasoning.push(Reasoning {
            text_before: self.text.len(),
            calls_before: self.calls.len(),
            ..Reasoning::default()
        });
    }

    /// The last block of reasoning, which is begun if there is none.
    pub(super) fn reasoning(&mut self) -> &mut Reasoning {
        if self.reasoning.is_empty() {
            self.begin_reasoning();
        }
        let last = self.reasoning.len() - 1;
        &mut self.reasoning[last]
    }

    pub(super) fn add_reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            self.reasoning().text += text;
            self.unsent.push(Piece::Reasoning(text.into()));
        }
    }

    /// An index that no call has, for a wire that numbers none.
    pub(super) fn next_index(&self) -> u64 {
        self.calls.len() as u64
    }

    /// Begins a call, to which the wire's later events refer by `index`.
    pub(super) fn begin_call(&mut self, index: u64, given_id: &str, name: &str) -> &mut Call {
        let is_usable = !given_id.is_empty() && self.ids.insert(given_id.into());
        let position = self.calls.len();
        self.positions.insert(index, position);
        self.unsent.push(Piece::Args(position, String::new()));
        self.calls.push(Call {
            id: if is_usable { given_id.into() } else { new_id() },
            given_id: given_id.into(),
            name: self
                .tool_names
                .get(name)
                .map_or(name, String::as_str)
                .into(),
            ..Call::default()
        });
        &mut self.calls[position]
    }

    pub(super) fn call(&mut self, index: u64) -> Option<&mut Call> {
        self.calls.get_mut(*self.positions.get(&index)?)
    }

    /// Adds to a call's arguments. An index that is no call's is that of a tool which the provider
    /// runs itself, and is skipped.
    pub(super) fn add_args(&mut self, index: u64, args: &str) {
        if !args.is_empty()
            && let Some(&position) = self.positions.get(&index)
        {
            self.calls[position].args += args;
            self.unsent.push(Piece::Args(position, args.into()));
        }
    }

    /// Passes on what has been added since the last time, and closes a reply that has run on too long.
    pub(super) async fn stream_to(&mut self, tokens: Tokens<'_>) -> Result<(), ModelError> {
        for piece in std::mem::take(&mut self.unsent) {
            let (Piece::Text(text) | Piece::Reasoning(text) | Piece::Args(_, text)) = &piece;
            self.bytes_sent += text.len();
            if self.bytes_sent > MAX_REPLY {
                return Err(ModelError::permanent("the reply is over 16 MiB"));
            }
            match piece {
                Piece::Text(text) => tokens.send(&text).await,
                Piece::Reasoning(text) => tokens.send_reasoning(&text).await,
                Piece::Args(position, args) => {
                    let call = &self.calls[position];
                    tokens
                        .send_call(position, &call.id, &call.name, &args)
                        .await;
                }
            }
        }
        if self.max_text.is_some_and(|limit| self.text.len() > limit) {
            self.stop_reason = Some(StopReason::Length);
            self.is_closed = true;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Reply, ModelError> {
        let stop_reason = match self.stop_reason {
            None => return Err(unavailable("the reply broke off")),
            Some(_) if self.is_refusal => StopReason::Refusal,
            Some(StopReason::End) if !self.calls.is_empty() => StopReason::ToolCalls,
            Some(reason) => reason,
        };
        let mut message = Message::assistant(self.text);
        message.stop_reason = Some(stop_reason);
        message.usage = Some(self.usage);
        message.parts = self.reasoning.into_iter().map(Part::Reasoning).collect();
        for call in self.calls {
            message.tool_calls.push(ToolCall {
                signatures: call.signatures,
                extra_content: call.extra_content,
                ..ToolCall::from_text(call.id, call.name, &call.args)
            });
        }
        Ok(Reply::new(message, self.usage))
    }
}
