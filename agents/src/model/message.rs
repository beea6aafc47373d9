//! One message of a conversation.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::call::{ToolCall, new_id};
use super::part::{Part, Reasoning};
use super::usage::Usage;

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Instructions.
    #[serde(alias = "developer")]
    System,
    /// The person.
    #[serde(rename = "human", alias = "user")]
    User,
    /// The model.
    #[serde(rename = "ai", alias = "assistant", alias = "AIMessageChunk")]
    Assistant,
    /// A tool's result.
    Tool,
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The model had finished, or wrote a stop sequence.
    End,
    /// The model waits for the results of its calls.
    ToolCalls,
    /// It reached the limit of tokens.
    Length,
    /// The provider's content filter cut it off.
    Filter,
    /// The model declined to answer.
    Refusal,
    /// The thread was cancelled while it was being written.
    Cancelled,
}

/// One message of a conversation. A `#[state(upsert)]` list of them replaces and removes by id.
///
/// Its JSON is that of LangChain's messages, and the other spellings that LangChain takes are read too.
///
/// ```
/// use stepgraph_agents::model::{Message, Part};
///
/// let message = Message::user("What is this?").with_part(Part::image("image/png", *b"PNG"));
/// let json = serde_json::to_value(&message)?;
/// assert_eq!(json["content"][1]["base64"], "UE5H");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Message {
    /// Random, unless you set it.
    pub id: String,
    /// Who it is from.
    pub role: Role,
    /// All of its text.
    pub content: String,
    /// The tools that the model wants called.
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's result answers.
    pub tool_call_id: Option<String>,
    /// What it holds besides text: pictures, files and reasoning.
    pub parts: Vec<Part>,
    /// The person, agent or tool that wrote it.
    pub name: Option<String>,
    /// Data of your own, which is never sent to a model.
    pub metadata: Map<String, Json>,
    /// Why a reply ended.
    pub stop_reason: Option<StopReason>,
    /// The tokens that a reply took.
    pub usage: Option<Usage>,
    /// Whether a tool's result reports a failure.
    pub is_error: bool,
}

impl Message {
    fn new(role: Role, content: impl Into<String>) -> Self {
        Self::from_id(new_id(), role, content.into())
    }

    pub(super) fn from_id(id: String, role: Role, content: String) -> Self {
        Self {
            id,
            role,
            content,
            tool_calls: Vec::new(),
            tool_call_id: None,
            parts: Vec::new(),
            name: None,
            metadata: Map::new(),
            stop_reason: None,
            usage: None,
            is_error: false,
        }
    }

    /// Instructions.
    pub fn system(content: impl Into<String>) -> Self {
        Self::new(Role::System, content)
    }

    /// What the person said.
    pub fn user(content: impl Into<String>) -> Self {
        Self::new(Role::User, content)
    }

    /// What the model said.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self::new(Role::Assistant, content)
    }

    /// The result of a call.
    pub fn tool(call: &ToolCall, content: impl Into<String>) -> Self {
        Self {
            tool_call_id: Some(call.id.clone()),
            ..Self::new(Role::Tool, content)
        }
    }

    /// The result of a call that failed.
    pub fn tool_error(call: &ToolCall, content: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::tool(call, content)
        }
    }

    /// Adds a call that the model wants made.
    #[must_use]
    pub fn calling(mut self, call: ToolCall) -> Self {
        self.tool_calls.push(call);
        self
    }

    /// Adds a picture, a file or reasoning.
    #[must_use]
    pub fn with_part(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    /// Sets the id.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// Sets the name of the person, agent or tool that wrote it.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Sets why the reply ended.
    #[must_use]
    pub fn with_stop_reason(mut self, reason: StopReason) -> Self {
        self.stop_reason = Some(reason);
        self
    }

    /// Its blocks of reasoning, in order.
    pub fn reasoning(&self) -> impl Iterator<Item = &Reasoning> {
        self.parts.iter().filter_map(|part| match part {
            Part::Reasoning(reasoning) => Some(reasoning),
            _ => None,
        })
    }
}
