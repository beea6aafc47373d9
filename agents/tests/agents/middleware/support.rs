//! An agent that can be restarted and redeployed, and the parts that these tests build it from.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
pub(super) use serde_json::Value as Json;
pub(super) use stepgraph::{Context, ErrorKind, Outcome};
use stepgraph::{Event, MemoryCheckpointer, Question, Run, Thread, Topic, async_trait};
pub(super) use stepgraph_agents::agent::{Agent, Approval, ApproveCall, Dialogue, DialogueUpdate};
pub(super) use stepgraph_agents::middleware::*;
pub(super) use stepgraph_agents::model::{
    Chat, Message, ModelError, ModelErrorKind, Request, Role, Scripted, ToolCall,
};
pub(super) use stepgraph_agents::tool::{Tool, ToolContext, sub_agent};

pub(super) use crate::support::{Result, json};

/// One stored thread.
#[derive(Default)]
pub(super) struct Stored(MemoryCheckpointer);

impl Stored {
    /// The thread in a new graph, which knows only what is stored.
    pub(super) fn under(&self, agent: &Agent) -> Thread<Dialogue> {
        let graph = agent.clone().build("agent").unwrap();
        graph.with_checkpointer(self.0.clone()).thread("t")
    }

    pub(super) async fn say(&self, agent: &Agent, text: &str) -> Result<Outcome<Dialogue>> {
        Ok(self.under(agent).start(said(text)).await?)
    }

    /// Answers the one pending question.
    pub(super) async fn answer<Q: Question>(
        &self,
        agent: &Agent,
        answer: Q::Answer,
    ) -> Result<Outcome<Dialogue>> {
        let thread = self.under(agent);
        let question = thread.status().await?.question::<Q>()?;
        Ok(thread.resume(question.answer(answer)).await?)
    }
}

pub(super) fn agent(model: &Scripted) -> Agent {
    Agent::new(chat(model))
}

pub(super) fn chat(model: &Scripted) -> Chat {
    Chat::new(model.clone()).attempts(1)
}

pub(super) fn said(text: &str) -> DialogueUpdate {
    Dialogue::update().messages([Message::user(text)])
}

pub(super) fn saying(text: &'static str) -> Scripted {
    Scripted::from_fn(move |_| Ok(Message::assistant(text)))
}

pub(super) fn failing(kind: ModelErrorKind) -> Scripted {
    Scripted::from_fn(move |_| Err(ModelError::new(kind, "it failed")))
}

pub(super) fn calling(calls: impl IntoIterator<Item = (&'static str, Json)>) -> Message {
    let calls = calls
        .into_iter()
        .map(|(name, args)| ToolCall::new(name, args));
    calls.fold(Message::assistant(""), Message::calling)
}

/// A model that makes these calls for each message of the person, and then says `done`.
pub(super) fn calling_once(calls: impl Into<Vec<(&'static str, Json)>>) -> Scripted {
    let calls = calls.into();
    Scripted::from_fn(move |request| match request.messages.last().unwrap().role {
        Role::Tool => Ok(Message::assistant("done")),
        _ => Ok(calling(calls.clone())),
    })
}

/// A model that calls `tool` for ever.
pub(super) fn looping(tool: &'static str) -> Scripted {
    Scripted::from_fn(move |_| Ok(calling([(tool, json!({}))])))
}

/// Notes the calls of the tools that it makes.
#[derive(Clone, Default)]
pub(super) struct Ran(Arc<Mutex<Vec<(String, String)>>>);

impl Ran {
    pub(super) fn tool(&self, name: &'static str, result: Result<&'static str>) -> Tool {
        let ran = self.clone();
        let result = result.map_err(|error| error.to_string());
        let body = move |_, call: ToolContext| async move {
            ran.0.lock().push((name.into(), call.idempotency_key()));
            Ok(result?)
        };
        Tool::from_schema(name, name, json!({ "type": "object" }), body)
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.0.lock().iter().map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn idempotency_keys(&self) -> Vec<String> {
        self.0.lock().iter().map(|(_, key)| key.clone()).collect()
    }
}

/// Asks after each reply, so that the node and the middleware inside this one run a second time.
pub(super) struct PauseAfterReply;

#[derive(Question, Clone, Serialize, Deserialize)]
#[question(answer = bool)]
pub(super) struct GoOn {}

#[async_trait]
impl Middleware<Dialogue> for PauseAfterReply {
    async fn after_model(
        &self,
        _: &mut ModelOutput<Dialogue>,
        _: &Dialogue,
        ctx: &Context,
    ) -> Result {
        ctx.interrupt("go on", GoOn {}).await?;
        Ok(())
    }
}

pub(super) fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(|message| &*message.content).collect()
}

pub(super) fn results(messages: &[Message]) -> Vec<&str> {
    let results = messages.iter().filter(|message| message.role == Role::Tool);
    results.map(|message| &*message.content).collect()
}

pub(super) fn last_request(model: &Scripted) -> Request {
    model.requests().pop().unwrap()
}

pub(super) fn last_text(outcome: &Outcome<Dialogue>) -> &str {
    &outcome.state().messages.last().unwrap().content
}

/// Runs to the end, and returns all that was streamed as tokens.
pub(super) async fn streamed(run: Run<Dialogue>) -> Result<(String, Outcome<Dialogue>)> {
    let mut events = run.stream(&[Topic::Tokens]);
    let mut tokens = String::new();
    while let Some(event) = events.next().await {
        match event? {
            Event::Token { text, .. } => tokens.push_str(&text),
            Event::End(outcome) => return Ok((tokens, outcome)),
            _ => {}
        }
    }
    Err("the stream had no end".into())
}
