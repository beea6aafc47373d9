//! A model that calls tools until it has its answer.

use std::collections::{BTreeMap, HashSet};
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use stepgraph::{Context, Error, ErrorKind, Graph, Key, Node, NodeResult, Question, START, State};

use crate::model::{Chat, Message, Request, Role, ToolCall, ToolSpec, Usage};
use crate::tool::Tool;

/// The state of an [`Agent`]'s graph.
#[derive(State, Clone, Debug, Default)]
#[non_exhaustive]
pub struct Dialogue {
    /// The conversation, tool calls and results included.
    #[state(upsert)]
    pub messages: Vec<Message>,
    /// The tokens used by the thread.
    #[state(reduce = Usage::include)]
    pub usage: Usage,
    /// The model calls since the last input.
    #[state(add, per_run)]
    pub rounds: u32,
}

impl Dialogue {
    /// A dialogue that begins with these messages, as when the agent is a subgraph of your own state.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            ..Self::default()
        }
    }
}

/// Asks whether a tool may be called.
#[derive(Question, Clone, Debug, Serialize, Deserialize)]
#[question(answer = Approval)]
#[non_exhaustive]
pub struct ApproveCall {
    /// The id of the call in the model's message.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The model's arguments.
    pub args: Json,
    /// Why the last edit did not fit the tool, when the question is asked again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// A person's decision on a tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Approval {
    /// Make the call.
    Approve,
    /// Make it with these arguments instead. If they do not fit its type, the question is asked again.
    Edit(Json),
    /// Do not make it, and give the model this reason.
    Reject(String),
}

/// Builds the graph of a tool-calling agent.
///
/// The calls of one reply run in parallel. A tool's error or panic goes back to the model as its result.
///
/// ```
/// use stepgraph_agents::agent::{Agent, Dialogue};
/// use stepgraph_agents::model::{Chat, Message, Scripted};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> stepgraph::Result<()> {
/// let model = Scripted::new([Message::assistant("Hello!")]);
/// let graph = Agent::new(Chat::new(model)).instructions("Be brief.").build("helper")?;
/// let outcome = graph.run(Dialogue::update().messages([Message::user("Hi")])).await?;
/// assert_eq!(outcome.state().messages[1].content, "Hello!");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Agent {
    chat: Chat,
    instructions: Option<String>,
    tools: Vec<Tool>,
    max_rounds: u32,
}

impl Agent {
    /// An agent with no tools yet.
    pub fn new(chat: Chat) -> Self {
        Self {
            chat,
            instructions: None,
            tools: Vec::new(),
            max_rounds: 25,
        }
    }

    /// The system message. It is not stored, so a deploy can change it.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        Self {
            instructions: Some(text.into()),
            ..self
        }
    }

    /// Adds tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// The most model calls for one input; 25 by default. The last is offered no tools.
    pub fn max_rounds(self, max_rounds: u32) -> Self {
        Self { max_rounds, ..self }
    }

    /// The graph, with the nodes `model` and `tool`.
    pub fn build(self, name: &str) -> stepgraph::Result<Graph<Dialogue>> {
        let Self {
            chat,
            instructions,
            tools,
            max_rounds,
        } = self;
        let specs: Vec<_> = tools.iter().map(|tool| tool.spec().clone()).collect();
        let mut by_name = BTreeMap::new();
        if let Some(twin) = tools
            .into_iter()
            .find_map(|tool| by_name.insert(tool.spec().name.clone(), tool))
        {
            return Err(Error::new(
                ErrorKind::InvalidGraph,
                format!("two tools are named `{}`", twin.spec().name),
            ));
        }
        let mut graph = Graph::builder(name);
        let (model, tool) = (
            graph.node(Think {
                chat,
                instructions,
                specs,
                max_rounds,
            }),
            graph.node(Act(by_name)),
        );
        let calls = |dialogue: &Dialogue| {
            dialogue
                .messages
                .last()
                .map(|last| last.tool_calls.clone())
                .unwrap_or_default()
        };
        graph
            .edge(START, model)
            .fan_out(model, tool, calls)
            .edge(tool, model)
            .asks::<ApproveCall>();
        graph.build()
    }
}

#[derive(Node)]
#[node(state = Dialogue, name = "model")]
struct Think {
    chat: Chat,
    instructions: Option<String>,
    specs: Vec<ToolSpec>,
    max_rounds: u32,
}

impl Think {
    async fn run(&self, dialogue: &Dialogue, ctx: &Context) -> NodeResult<DialogueUpdate> {
        let is_last = dialogue.rounds + 1 >= self.max_rounds;
        let mut request = Request::new(
            self.instructions
                .iter()
                .map(Message::system)
                .chain(answered(&dialogue.messages)),
        );
        if !is_last {
            request.tools.clone_from(&self.specs);
        }
        let mut reply = self.chat.reply(ctx, "reply", &request).await?;
        if is_last {
            reply.message.tool_calls.clear();
        }
        Ok(Dialogue::update()
            .messages([reply.message])
            .usage(reply.usage)
            .rounds(1))
    }
}

/// Providers refuse a call without a result, which is what new input leaves when it drops an approval.
fn answered(messages: &[Message]) -> impl Iterator<Item = Message> {
    messages.iter().enumerate().flat_map(|(at, message)| {
        let results = messages[at + 1..]
            .iter()
            .take_while(|later| later.role == Role::Tool && !message.tool_calls.is_empty());
        let results: HashSet<_> = results
            .filter_map(|result| result.tool_call_id.as_ref())
            .collect();
        let open = message
            .tool_calls
            .iter()
            .filter(move |call| !results.contains(&call.id));
        std::iter::once(message.clone()).chain(
            open.map(|call| Message::tool(call, "The call was abandoned; it may not have run.")),
        )
    })
}

#[derive(Node)]
#[node(state = Dialogue, input = ToolCall, name = "tool")]
struct Act(BTreeMap<String, Tool>);

impl Act {
    async fn run(&self, _: &Dialogue, call: ToolCall, ctx: &Context) -> NodeResult<DialogueUpdate> {
        let result = |text: String| Ok(Dialogue::update().messages([Message::tool(&call, text)]));
        let Some(tool) = self.0.get(&call.name) else {
            return result(format!(
                "Error: there is no tool `{}`, only {:?}",
                call.name,
                self.0.keys()
            ));
        };
        let approval = if tool.needs_approval {
            approval(tool, &call, ctx).await?
        } else {
            Approval::Approve
        };
        let (args, preface) = match approval {
            Approval::Approve => (call.args.clone(), String::new()),
            Approval::Edit(args) => (
                args.clone(),
                format!("A person changed the arguments to {args}.\n"),
            ),
            Approval::Reject(reason) => {
                return result(format!("A person rejected this call: {reason}"));
            }
        };
        match AssertUnwindSafe(tool.call(ctx, "call", &args))
            .catch_unwind()
            .await
        {
            Ok(Ok(text)) => result(preface + &text),
            Ok(Err(error)) if matches!(error.kind(), ErrorKind::Storage | ErrorKind::Busy) => {
                Err(error.into())
            }
            Ok(Err(error)) => result(format!("{preface}Error: {error}")),
            Err(_) => result(format!("{preface}Error: the tool crashed")),
        }
    }
}

/// Asks again after an edit that does not fit, so that a person's slip does not use up their say.
async fn approval(tool: &Tool, call: &ToolCall, ctx: &Context) -> NodeResult<Approval> {
    let (mut key, mut problem, mut edits) = (Key::from("approve"), None, 0);
    loop {
        let ToolCall { id, name, args, .. } = call.clone();
        let approval = ctx
            .interrupt(
                key,
                ApproveCall {
                    id,
                    tool: name,
                    args,
                    problem,
                },
            )
            .await?;
        problem = if let Approval::Edit(args) = &approval {
            (tool.problem)(args)
        } else {
            None
        };
        if problem.is_none() {
            return Ok(approval);
        }
        edits += 1;
        key = ("approve", edits).into();
    }
}
