//! Putting an agent's graph together.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stepgraph::{
    AnyNode, Builder, Context, END, Error, ErrorKind, Goto, Graph, Handle, NodeResult, START,
};

use super::approval::ApproveCall;
use super::dialogue::Dialogue;
use super::model_node::{Entry, ModelNode, Prompt};
use super::tool_node::ToolNode;
use crate::conversation::AgentState;
use crate::conversation::turn::Round;
use crate::middleware::{Layer, Middleware, Output};
use crate::model::{Chat, Request, ToolCall, trace};
use crate::tool::{Exits, IntoTool, Tool};

/// Builds the graph of a tool-calling agent.
///
/// The calls of one reply run in parallel. A tool's error, timeout or panic goes back to the model as
/// its result. A misuse of the runtime, such as a context value that was never given, fails the run.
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
#[derive(Clone)]
#[must_use]
pub struct Agent<S: AgentState = Dialogue> {
    chat: Chat,
    instructions: Option<String>,
    prompts: Vec<Prompt<S>>,
    template: Request,
    tools: Vec<Tool<S>>,
    layers: Vec<Layer<S>>,
    max_rounds: u32,
}

impl Agent {
    /// An agent whose state is a [`Dialogue`].
    pub fn new(chat: Chat) -> Self {
        Self::over(chat)
    }

    /// An agent on a state of your own: `Agent::over::<Support>(chat)`.
    pub fn over<S: AgentState>(chat: Chat) -> Agent<S> {
        Agent {
            chat,
            instructions: None,
            prompts: Vec::new(),
            template: Request::default(),
            tools: Vec::new(),
            layers: Vec::new(),
            max_rounds: 25,
        }
    }
}

impl<S: AgentState> Agent<S> {
    /// The system message. It is not stored, so a deploy can change it.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        Self {
            instructions: Some(text.into()),
            ..self
        }
    }

    /// Adds a paragraph to the system message, which is written anew for each model call.
    pub fn prompt(
        mut self,
        prompt: impl Fn(&S, &Context) -> NodeResult<String> + Send + Sync + 'static,
    ) -> Self {
        self.prompts.push(Arc::new(prompt));
        self
    }

    /// Sets options for every request, such as `request.cache_prompt = true`.
    pub fn request(mut self, configure: impl FnOnce(&mut Request)) -> Self {
        configure(&mut self.template);
        self
    }

    /// Adds a tool of any kind: a plain one, one that uses the state, or a handoff.
    pub fn tool(mut self, tool: impl IntoTool<S>) -> Self {
        self.tools.push(tool.into_tool());
        self
    }

    /// Adds plain tools.
    pub fn tools(self, tools: impl IntoIterator<Item = Tool>) -> Self {
        tools.into_iter().fold(self, Self::tool)
    }

    /// Adds middleware, inside that which was added before.
    pub fn with(mut self, middleware: impl Middleware<S>) -> Self {
        // The name is a scope of keys, so a second layer with the same name gets a number.
        let is_namesake = |layer: &&Layer<S>| layer.middleware.name() == middleware.name();
        let name = match self.layers.iter().filter(is_namesake).count() {
            0 => middleware.name().to_owned(),
            earlier => format!("{}/{}", middleware.name(), earlier + 1),
        };
        self.tools.extend(middleware.tools());
        let middleware = Arc::new(middleware);
        self.layers.push(Layer { name, middleware });
        self
    }

    /// Makes each turn end with a `T`, which [`AgentState::output`] reads. [`Output`] has the settings.
    pub fn output<T>(self) -> Self
    where
        T: Serialize + DeserializeOwned + JsonSchema + Send + 'static,
    {
        self.with(Output::<S, T>::new())
    }

    /// The most model calls for one input; 25 by default. The last may call no tools.
    pub fn max_rounds(self, max_rounds: u32) -> Self {
        Self { max_rounds, ..self }
    }

    /// The graph, with the nodes `model` and `tool`.
    pub fn build(mut self, name: &str) -> stepgraph::Result<Graph<S>> {
        let mut graph = Graph::builder(name);
        graph.span(trace::agent_span);
        let exits = self.declare(&mut graph);
        let specs = self.tools.iter().map(|tool| tool.spec().clone());
        self.template.tools.extend(specs);
        if let Some(text) = self.instructions {
            self.prompts
                .insert(0, Arc::new(move |_, _| Ok(text.clone())));
        }

        let model = graph.declare("model");
        if !self.layers.is_empty() {
            graph.may_go(model, [model]);
        }
        let model_node = Arc::new(ModelNode {
            chat: self.chat,
            prompts: self.prompts,
            template: self.template,
            layers: self.layers.clone(),
            max_rounds: self.max_rounds,
            handle: model,
        });
        let ask_model = AnyNode::from_fn("model", move |state: Arc<S>, entry, ctx| {
            let node = model_node.clone();
            async move { node.run(&state, entry, &ctx).await }
        });
        graph.define(model, ask_model);

        let tool_node = Arc::new(ToolNode {
            tools: by_name(self.tools)?,
            layers: self.layers,
            exits: exits.iter().map(|(route, _)| *route).collect(),
        });
        let tool = graph.node(AnyNode::from_fn("tool", move |state, call, ctx| {
            let node = tool_node.clone();
            async move { node.run(state, call, ctx).await }
        }));

        graph.edge(START, model.send(Some(Entry::NewTurn)));
        graph.branch(model, [tool], move |state| after_model(state, tool, &exits));
        graph.edge(tool, model);
        graph.build()
    }

    /// Declares the questions and signals of all parts, and adds the exits of the tools.
    fn declare(&self, graph: &mut Builder<S>) -> Exits {
        graph.asks::<ApproveCall>();
        for layer in &self.layers {
            graph.include(&layer.middleware.declarations());
        }
        let mut exits = Exits::new();
        for tool in &self.tools {
            graph.include(&tool.declarations);
            if let Some(add_exits) = tool.add_exits {
                exits = add_exits(graph);
            }
        }
        exits
    }
}

/// The calls that are yet to be made, or else the end of the turn.
fn after_model(state: &impl AgentState, tool: Handle<ToolCall>, exits: &Exits) -> Goto {
    let Some(round) = Round::last(state.messages()) else {
        return END;
    };
    let calls = round.open_calls();
    if !calls.is_empty() {
        return calls
            .into_iter()
            .map(|call| tool.send(call.clone()))
            .collect();
    }
    for (route, exit) in exits {
        if round.handoff() == Some(*route) {
            return exit.clone();
        }
    }
    END
}

fn by_name<S: AgentState>(tools: Vec<Tool<S>>) -> stepgraph::Result<BTreeMap<String, Tool<S>>> {
    let mut by_name = BTreeMap::new();
    for tool in tools {
        if let Some(twin) = by_name.insert(tool.spec().name.clone(), tool) {
            let message = format!("two tools are named `{}`", twin.spec().name);
            return Err(Error::new(ErrorKind::InvalidGraph, message));
        }
    }
    Ok(by_name)
}

impl<S: AgentState> std::fmt::Debug for Agent<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Agent")
            .field("chat", &self.chat)
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}
