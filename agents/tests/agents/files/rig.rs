//! An agent whose model takes each user message as a JSON list of the calls to make in one reply.

use serde_json::Value as Json;
use stepgraph::{Graph, MemoryCheckpointer, Outcome, Run, Thread};
use stepgraph_agents::agent::{Agent, Approval, ApproveCall, Dialogue, DialogueUpdate};
use stepgraph_agents::middleware::{Access, Files, Middleware};
use stepgraph_agents::model::{Chat, Message, Role, Scripted, ToolCall};

use crate::support::json;

pub(super) fn obedient_model() -> Scripted {
    Scripted::from_fn(|request| {
        let last = request.messages.last().unwrap();
        if last.role == Role::Tool {
            return Ok(Message::assistant("Done."));
        }
        let calls: Vec<(String, Json)> = serde_json::from_str(&last.content).unwrap();
        let mut reply = Message::assistant("");
        for (tool, args) in calls {
            reply = reply.calling(ToolCall::new(tool, args));
        }
        Ok(reply)
    })
}

pub(super) fn order(calls: Json) -> DialogueUpdate {
    Dialogue::update().messages([Message::user(calls.to_string())])
}

/// The results of the latest reply's calls.
pub(super) fn results(dialogue: &Dialogue) -> Vec<Message> {
    let input = dialogue.messages.iter().rposition(|m| m.role == Role::User);
    let turn = dialogue.messages[input.unwrap()..].iter();
    turn.filter(|m| m.role == Role::Tool).cloned().collect()
}

/// A folder whose changes need no approval.
pub(super) fn writable(folder: &std::path::Path) -> Files {
    let files = Files::under(folder).unwrap();
    files.access("*", Access::Write).unwrap()
}

pub(super) struct Rig {
    pub model: Scripted,
    pub graph: Graph<Dialogue>,
    pub thread: Thread<Dialogue>,
}

impl Rig {
    pub(super) fn new(middleware: impl Middleware<Dialogue>) -> Self {
        Self::with_agent(|agent| agent.with(middleware))
    }

    pub(super) fn with_agent(equip: impl FnOnce(Agent) -> Agent) -> Self {
        let model = obedient_model();
        let database = MemoryCheckpointer::new();
        let graph = equip(Agent::new(Chat::new(model.clone()))).build("agent");
        let graph = graph.unwrap().with_store(database.store());
        let graph = graph.with_checkpointer(database);
        let thread = graph.thread("thread");
        Self {
            model,
            graph,
            thread,
        }
    }

    pub(super) fn start(&self, calls: Json) -> Run<Dialogue> {
        self.thread.start(order(calls))
    }

    pub(super) async fn calls(&self, calls: Json) -> Vec<Message> {
        let outcome = self.start(calls).await.unwrap();
        assert!(outcome.is_done(), "{outcome:?}");
        results(outcome.state())
    }

    pub(super) async fn call(&self, tool: &str, args: Json) -> Message {
        self.calls(json!([[tool, args]])).await.remove(0)
    }

    /// Makes a call that must succeed, and returns its text.
    pub(super) async fn text(&self, tool: &str, args: Json) -> String {
        let result = self.call(tool, args.clone()).await;
        assert!(!result.is_error, "{tool} {args}: {}", result.content);
        result.content
    }

    pub(super) async fn refuses(&self, tool: &str, args: Json, complaint: &str) {
        let Message {
            is_error, content, ..
        } = self.call(tool, args.clone()).await;
        assert!(
            is_error && content.contains(complaint),
            "{tool} {args}: {content}"
        );
    }

    pub(super) async fn write(&self, path: &str, content: &str) {
        self.text("write_file", json!({"path": path, "content": content}))
            .await;
    }

    pub(super) async fn read(&self, path: &str) -> String {
        self.text("read_file", json!({"path": path})).await
    }

    pub(super) async fn decide(&self, approval: Approval) -> Outcome<Dialogue> {
        let status = self.thread.status().await.unwrap();
        let answer = status.question::<ApproveCall>().unwrap().answer(approval);
        self.thread.resume(answer).await.unwrap()
    }

    /// The instructions of the latest request.
    pub(super) fn instructions(&self) -> String {
        let request = self.model.requests().pop().unwrap();
        let system = request.messages.iter().filter(|m| m.role == Role::System);
        system.map(|message| message.content.as_str()).collect()
    }
}

pub(super) fn edit(path: &str, old: &str, new: &str) -> Json {
    json!({"path": path, "old_string": old, "new_string": new})
}
