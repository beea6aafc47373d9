//! The spans of agents, models and tools. This is a program of its own, since a subscriber is global.
//! `tests/clients/test_traces.py` checks what a collector and other services receive.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use stepgraph::{AnyNode, Graph, MemoryCheckpointer, NodeResult, async_trait};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::model::{
    Chat, Message, Model, ModelError, ModelErrorKind, Reply, Request, Scripted, Tokens, ToolCall,
};
use stepgraph_agents::tool::{Tool, ToolContext, ToolOutput, sub_agent};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

#[derive(Debug, Default)]
struct Fields(BTreeMap<&'static str, String>);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// Keeps a line for each span that has ended: the `gen_ai` spans above it, its name and its error.
#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<String>>>);

impl Recorder {
    fn take(&self) -> Vec<String> {
        let mut lines = std::mem::take(&mut *self.0.lock());
        lines.sort();
        lines
    }
}

impl<S: tracing::Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, ctx: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        ctx.span(id).unwrap().extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, ctx: Context<'_, S>) {
        let span = ctx.span(id).unwrap();
        values.record(span.extensions_mut().get_mut::<Fields>().unwrap());
    }

    fn on_close(&self, id: Id, ctx: Context<'_, S>) {
        let span = ctx.span(&id).unwrap();
        let mut path = Vec::new();
        for each in span.scope().from_root() {
            let extensions = each.extensions();
            let fields = &extensions.get::<Fields>().unwrap().0;
            if fields.contains_key("gen_ai.operation.name") || each.id() == id {
                path.push(
                    fields
                        .get("otel.name")
                        .map_or(each.name(), |name| name)
                        .to_owned(),
                );
            }
        }
        let extensions = span.extensions();
        let fields = &extensions.get::<Fields>().unwrap().0;
        let mut line = path.join(" > ");
        if fields.contains_key("otel.status_code") {
            line += &format!(": {}", fields["error.type"]);
        } else if !fields.contains_key("gen_ai.operation.name") {
            return;
        }
        if format!("{fields:?}").contains("private") {
            line += " with content";
        }
        self.0.lock().push(line);
    }
}

struct Refusing;

#[async_trait]
impl Model for Refusing {
    async fn reply(&self, _: &Request, _: Tokens<'_>) -> Result<Reply, ModelError> {
        Err(ModelError::new(ModelErrorKind::Auth, "private"))
    }

    fn model_name(&self) -> Option<&str> {
        Some("m")
    }
}

fn tool(name: &'static str) -> Tool {
    Tool::from_fn(name, "", move |(), _: ToolContext| async move {
        match name {
            "fails" => Err("private".into()),
            "hangs" => std::future::pending().await,
            "panics" => panic!("private"),
            "refuses" => Ok(ToolOutput::error("private")),
            _ => Ok(ToolOutput::new("private")),
        }
    })
}

async fn run_agents() -> NodeResult<()> {
    let names = ["fails", "panics", "refuses", "works"];
    let mut calls = Message::assistant("private");
    for name in names.into_iter().chain(["hangs"]) {
        calls = calls.calling(ToolCall::new(name, json!({})));
    }
    calls = calls.calling(ToolCall::new("ask", json!({ "task": "private" })));
    let inner = Agent::new(Chat::new(Refusing)).build("inner")?;
    let model = Scripted::new([calls, Message::assistant("private")]);
    let outer = Agent::new(Chat::new(model))
        .tools(names.map(tool))
        .tool(tool("hangs").timeout(Duration::from_millis(100)))
        .tool(sub_agent("ask", "", inner));
    let input = Dialogue::update().messages([Message::user("private")]);
    outer.build("outer")?.run(input).await?;
    Ok(())
}

/// A node that calls a model and a tool, fails, and runs again over its record.
async fn run_node_twice() -> NodeResult<()> {
    let chat = Chat::new(Scripted::new([Message::assistant("private")]));
    let runs = Arc::new(AtomicU32::new(0));
    let mut graph = Graph::<Dialogue>::builder("twice");
    let node = graph.node(AnyNode::from_fn("work", move |_, (), ctx| {
        let (chat, runs) = (chat.clone(), runs.clone());
        async move {
            let request = Request::new([Message::user("private")]);
            chat.reply(&ctx, "reply", &request).await?;
            tool("works").call(&ctx, "call", &json!({})).await?;
            match runs.fetch_add(1, Ordering::Relaxed) {
                0 => Err("private".into()),
                _ => Ok(Dialogue::update()),
            }
        }
    }));
    graph.sequence([node]);
    let graph = graph.build()?.with_checkpointer(MemoryCheckpointer::new());
    let thread = graph.thread("t");
    assert!(thread.start(Dialogue::update()).await.is_err());
    thread.proceed().await?;
    Ok(())
}

#[tokio::test]
async fn spans_nest_tell_of_failures_and_leave_out_content_and_replays() -> NodeResult<()> {
    let recorder = Recorder::default();
    tracing::subscriber::set_global_default(Registry::default().with(recorder.clone()))?;

    run_agents().await?;
    let expected = [
        "",
        " > chat",
        " > chat",
        " > execute_tool ask > invoke_agent inner > chat m: Auth",
        " > execute_tool ask > invoke_agent inner > node: Node",
        " > execute_tool ask > invoke_agent inner: Node",
        " > execute_tool ask: Node",
        " > execute_tool fails: Node",
        " > execute_tool hangs: Timeout",
        " > execute_tool panics: Node",
        " > execute_tool refuses: tool_error",
        " > execute_tool works",
    ];
    let expected = expected.map(|line| format!("invoke_agent outer{line}"));
    assert_eq!(recorder.take(), expected);

    run_node_twice().await?;
    let expected = ["chat", "execute_tool works", "node: Node", "run: Node"];
    assert_eq!(recorder.take(), expected);
    Ok(())
}
