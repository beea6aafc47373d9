//! A list of tasks that the model keeps for itself.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, NodeResult, Result};

use super::size::after_instructions;
use super::{Middleware, ModelCall};
use crate::conversation::{HasSlots, Slot};
use crate::model::{Message, ToolCall};
use crate::tool::{Tool, ToolContext, ToolOutput};

const TOOL: &str = "write_todos";

const DESCRIPTION: &str =
    "Replaces your list of tasks, which the person can see. Give the whole list each time.";

const INSTRUCTIONS: &str = "For work of three steps or more, plan it with `write_todos`. Mark a task as \
    in progress when you begin it and as completed as soon as it is done, and revise the list as you learn more.";

/// Gives the model the tool `write_todos`, and keeps its list in the slot `todos`.
///
/// Add it after `Summarize` or `Trim`: if they have left out the call that wrote the list, it shows
/// the model the list again.
///
/// ```
/// use stepgraph_agents::agent::{Agent, Dialogue};
/// use stepgraph_agents::middleware::Todos;
/// use stepgraph_agents::model::{Chat, Message, Scripted, ToolCall};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> stepgraph::Result<()> {
/// let list = serde_json::json!({ "todos": [{ "content": "Pack", "status": "pending" }] });
/// let write = Message::assistant("").calling(ToolCall::new("write_todos", list));
/// let model = Scripted::new([write, Message::assistant("Planned.")]);
/// let graph = Agent::new(Chat::new(model)).with(Todos).build("planner")?;
/// let done = graph.run(Dialogue::update().messages([Message::user("Plan my move.")])).await?;
/// assert_eq!(Todos::of(done.state())?[0].content, "Pack");
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Todos;

// The model reads the doc comments of these three types.
/// One task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Todo {
    /// What is to be done.
    pub content: String,
    /// How far it has come.
    pub status: TodoStatus,
}

/// How far a task has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TodoStatus {
    /// Not begun.
    Pending,
    /// Being worked on.
    InProgress,
    /// Done.
    Completed,
}

#[derive(Deserialize, JsonSchema)]
struct WriteTodos {
    /// All tasks, in order.
    todos: Vec<Todo>,
}

impl Todos {
    /// The thread's list, which is empty until the model writes one.
    pub fn of(state: &impl HasSlots) -> Result<Vec<Todo>> {
        Ok(slot().get(state)?.unwrap_or_default())
    }
}

fn slot() -> Slot<Vec<Todo>> {
    Slot::new("todos")
}

#[async_trait]
impl<S: HasSlots> Middleware<S> for Todos {
    fn tools(&self) -> Vec<Tool<S>> {
        let write = |WriteTodos { todos }, _: ToolContext<S>| async move {
            let mut update = S::Update::default();
            slot().set(&mut update, &todos)?;
            let open = todos
                .iter()
                .filter(|todo| todo.status != TodoStatus::Completed)
                .count();
            let result = format!("The list is saved. Open tasks: {open} of {}.", todos.len());
            Ok(ToolOutput::<S>::new(result).with_update(update))
        };
        vec![Tool::from_fn(TOOL, DESCRIPTION, write)]
    }

    async fn before_model(
        &self,
        call: &mut ModelCall<S>,
        state: &S,
        _: &Context,
    ) -> NodeResult<()> {
        call.add_instructions(INSTRUCTIONS);
        let todos = Self::of(state)?;
        let messages = &mut call.request.messages;
        let mut calls = messages
            .iter()
            .rev()
            .flat_map(|message| &message.tool_calls);
        let shows_list = |call: &ToolCall| {
            call.name == TOOL
                && WriteTodos::deserialize(&call.args).is_ok_and(|written| written.todos == todos)
        };
        if todos.is_empty() || calls.any(shows_list) {
            return Ok(());
        }
        let reminder = format!("Your list of tasks is: {}", serde_json::to_string(&todos)?);
        messages.insert(after_instructions(messages), Message::user(reminder));
        Ok(())
    }
}
