//! The trait of a state that has messages.

use serde::de::DeserializeOwned;
use stepgraph::{Error, ErrorKind, Result, Route, State};

use super::turn::{self, Round};
use crate::model::{Message, Role, Usage};

/// A state on which an [`Agent`](crate::agent::Agent) can work. Derive it.
#[diagnostic::on_unimplemented(
    message = "an agent cannot work on `{Self}`",
    note = "add `#[derive(AgentState)]` to it, and the field `#[state(upsert)] messages: Vec<Message>`"
)]
pub trait AgentState: State {
    /// The conversation, tool calls and results included.
    fn messages(&self) -> &[Message];

    /// Makes `update` add the message, or replace the one that has its id.
    fn add_message(update: &mut Self::Update, message: Message);

    /// Makes `update` count the tokens of a model call, if the state keeps a total.
    fn add_usage(_update: &mut Self::Update, _usage: Usage) {}

    /// The model calls for the present input. Unless the state counts them, they are the replies
    /// since a person last spoke.
    fn rounds(&self) -> u32 {
        let messages = turn::since_input(self.messages()).iter();
        let replies = messages.filter(|message| message.role == Role::Assistant);
        replies.count().try_into().unwrap_or(u32::MAX)
    }

    /// Makes `update` count a model call, if the state counts them.
    fn add_round(_update: &mut Self::Update) {}

    /// The message with which the agent has ended its turn: its last reply, or the result of a tool
    /// that ends the turn. There is none while it is at work.
    fn answer(&self) -> Option<&Message> {
        Round::last(self.messages())?.answer()
    }

    /// The result of an agent that was built with [`output::<T>()`](crate::agent::Agent::output).
    fn output<T: DeserializeOwned>(&self) -> Result<T> {
        let unfinished = || Error::new(ErrorKind::Pending, "the agent has not answered yet");
        let answer = self.answer().ok_or_else(unfinished)?;
        serde_json::from_str(&answer.content).map_err(|cause| {
            Error::new(ErrorKind::InvalidValue, "the agent's answer does not fit").caused_by(cause)
        })
    }

    /// Where the conversation was last [handed over](crate::tool::handoff) to. Route new input by
    /// it, and a person goes on talking to the same agent.
    fn last_handoff<R: Route>(&self) -> Option<R> {
        let mut names = self.messages().iter().rev().filter_map(turn::handoff_of);
        let position = names.find_map(|name| R::NAMES.iter().position(|known| *known == name))?;
        R::all().into_iter().nth(position)
    }
}
