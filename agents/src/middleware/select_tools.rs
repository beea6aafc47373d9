//! Offering the model only the tools that bear on the person's message.

use std::collections::BTreeSet;
use std::fmt::Write;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::{Context, ErrorKind, NodeResult};

use super::output::RESULT_TOOL;
use super::{Middleware, ModelCall};
use crate::conversation::{HasSlots, Slot};
use crate::fall_back;
use crate::model::{Chat, Request, Role, ToolChoice, ToolSpec};

const INSTRUCTIONS: &str = "An assistant is about to answer the last message of this conversation. \
    Name the tools that it may need, the most useful first. Reply in JSON.";

/// The choosing model reads this many of the latest messages, and this much of each.
const MESSAGES_SHOWN: usize = 5;
const BYTES_SHOWN: usize = 4_000;

/// Has a model choose, once a turn, which of many tools are offered. The slot `selected_tools` has its choice.
///
/// If the choice cannot be read, all tools are offered and the event `fallback` is emitted. It saves
/// tokens and guards nothing: a tool that was not offered still runs if the model calls it.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::middleware::SelectTools;
///
/// # let chat = Chat::new(Scripted::new([]));
/// let agent = Agent::new(chat).with(SelectTools::at_most(8).always(["search"]));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SelectTools {
    most: usize,
    always: BTreeSet<String>,
    chat: Option<Chat>,
    instructions: String,
}

#[derive(Deserialize, JsonSchema)]
struct Selection {
    /// The names of the tools.
    tools: Vec<String>,
}

fn slot() -> Slot<Vec<String>> {
    Slot::new("selected_tools")
}

impl SelectTools {
    /// Offers at most this many tools. If there are no more than that, no model is asked.
    pub fn at_most(tools: usize) -> Self {
        Self {
            most: tools,
            // An agent with a typed output cannot end its turn without this tool.
            always: BTreeSet::from([RESULT_TOOL.into()]),
            chat: None,
            instructions: INSTRUCTIONS.into(),
        }
    }

    /// Offers these tools in any case, on top of those that are chosen. `final_result` always is.
    pub fn always(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.always.extend(tools.into_iter().map(Into::into));
        self
    }

    /// The model that chooses. By default it is the agent's.
    pub fn model(self, chat: Chat) -> Self {
        Self {
            chat: Some(chat),
            ..self
        }
    }

    /// Replaces the instructions for that model.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        Self {
            instructions: text.into(),
            ..self
        }
    }

    async fn choose<S: HasSlots>(
        &self,
        candidates: &[&ToolSpec],
        call: &ModelCall<S>,
        ctx: &Context,
    ) -> NodeResult<Vec<String>> {
        let chat = self.chat.as_ref().unwrap_or(&call.chat);
        let request = self.question(candidates, &call.request)?;
        let named = match chat.typed::<Selection>(ctx, "select", request).await {
            Ok((selection, _)) => selection.tools,
            Err(error) if error.kind() == ErrorKind::InvalidValue => {
                fall_back(ctx, "select_tools", "all", error).await?;
                return Ok(candidates.iter().map(|tool| tool.name.clone()).collect());
            }
            Err(error) => return Err(error.into()),
        };
        // A name counts once, and only if there is such a tool.
        let mut available: BTreeSet<&String> = candidates.iter().map(|tool| &tool.name).collect();
        let mut selected = Vec::new();
        for name in named {
            if selected.len() < self.most && available.remove(&name) {
                selected.push(name);
            }
        }
        Ok(selected)
    }

    fn question(&self, candidates: &[&ToolSpec], request: &Request) -> NodeResult<Request> {
        let mut instructions = format!(
            "{}\nName at most {} of these:\n",
            self.instructions, self.most
        );
        for tool in candidates {
            writeln!(instructions, "- {}: {}", tool.name, tool.description)?;
        }
        let mut lines = Vec::new();
        for message in request.messages.iter().rev() {
            if lines.len() == MESSAGES_SHOWN {
                break;
            }
            let speaker = match message.role {
                Role::User => "Person",
                Role::Assistant if !message.content.is_empty() => "Assistant",
                _ => continue,
            };
            let text = &message.content;
            lines.push(format!(
                "{speaker}: {}",
                &text[..text.floor_char_boundary(BYTES_SHOWN)]
            ));
        }
        lines.reverse();
        Ok(Request::instruct(instructions, lines.join("\n")))
    }
}

#[async_trait]
impl<S: HasSlots> Middleware<S> for SelectTools {
    async fn before_model(
        &self,
        call: &mut ModelCall<S>,
        state: &S,
        ctx: &Context,
    ) -> NodeResult<()> {
        let tools = call.request.tools.iter();
        let candidates: Vec<_> = tools
            .filter(|tool| !self.always.contains(&tool.name))
            .collect();
        if candidates.len() <= self.most {
            return Ok(());
        }
        let mut selected = match slot().get(state)? {
            Some(selected) if !call.is_first => selected,
            _ => {
                let selected = self.choose(&candidates, call, ctx).await?;
                slot().set(&mut call.update, &selected)?;
                selected
            }
        };
        if let ToolChoice::Tool(required) = &call.request.tool_choice {
            selected.push(required.clone());
        }
        let is_offered =
            |tool: &ToolSpec| self.always.contains(&tool.name) || selected.contains(&tool.name);
        call.request.tools.retain(is_offered);
        Ok(())
    }
}
