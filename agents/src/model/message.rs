//! What goes to a model and what comes back.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use stepgraph::Identified;

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Instructions.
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

/// One message of a conversation. A `#[state(upsert)]` list of them replaces and removes by id.
///
/// Its JSON is that of LangChain's messages, with `type` for the role. `role` is read too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Given")]
#[non_exhaustive]
pub struct Message {
    /// Random, unless you set it.
    pub id: String,
    /// Who it is from.
    #[serde(rename = "type")]
    pub role: Role,
    /// Its text.
    pub content: String,
    /// The tools that the model wants called.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's result answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
}

/// A message as clients write it.
#[derive(Deserialize)]
struct Given {
    id: Option<String>,
    r#type: Option<Role>,
    role: Option<Role>,
    #[serde(default)]
    content: Json,
    tool_calls: Option<Vec<ToolCall>>,
    tool_call_id: Option<String>,
}

impl TryFrom<Given> for Message {
    type Error = &'static str;

    fn try_from(given: Given) -> Result<Self, Self::Error> {
        let text = |part: &Json| part.as_str().or(part["text"].as_str()).map(String::from);
        let content = match given.content {
            Json::String(text) => Some(text),
            Json::Null => Some(String::new()),
            Json::Array(parts) => parts
                .iter()
                .map(text)
                .collect::<Option<Vec<_>>>()
                .map(|parts| parts.join("\n")),
            _ => None,
        };
        Ok(Self {
            id: given.id.unwrap_or_else(new_id),
            role: given
                .r#type
                .or(given.role)
                .ok_or("a message needs a `type` or a `role`")?,
            content: content.ok_or("a message's content must be text")?,
            tool_calls: given.tool_calls.unwrap_or_default(),
            tool_call_id: given.tool_call_id,
        })
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Message {
    fn new(role: Role, content: impl Into<String>) -> Self {
        Self {
            id: new_id(),
            role,
            content: content.into(),
            tool_calls: Vec::new(),
            tool_call_id: None,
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

    /// Adds a call that the model wants made.
    #[must_use]
    pub fn calling(mut self, call: ToolCall) -> Self {
        self.tool_calls.push(call);
        self
    }
}

impl Identified for Message {
    type Id = String;

    fn id(&self) -> &String {
        &self.id
    }
}

/// A model's wish to call a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, unchecked.
    pub args: Json,
    /// Tokens that some providers require back with the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<String>,
}

impl ToolCall {
    /// A call with a random id.
    pub fn new(name: impl Into<String>, args: Json) -> Self {
        Self {
            id: new_id(),
            name: name.into(),
            args,
            signatures: Vec::new(),
        }
    }
}

/// A tool as a model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Json,
}

impl ToolSpec {
    /// A tool with this JSON Schema of its arguments.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Json) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
        }
    }
}

/// What a model is asked.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// The tools that it may call.
    pub tools: Vec<ToolSpec>,
    /// The JSON Schema that the reply's text must follow.
    pub schema: Option<Json>,
    /// The most tokens to write.
    pub max_tokens: Option<u32>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
}

impl Request {
    /// A request for the next message of a conversation.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            ..Self::default()
        }
    }

    /// One question under some instructions, at temperature 0.
    pub fn instruct(instructions: impl Into<String>, question: impl Into<String>) -> Self {
        Self {
            temperature: Some(0.0),
            ..Self::new([Message::system(instructions), Message::user(question)])
        }
    }

    /// Limits the reply's length.
    #[must_use]
    pub fn max_tokens(self, tokens: u32) -> Self {
        Self {
            max_tokens: Some(tokens),
            ..self
        }
    }
}

/// A model's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// Its text and tool calls.
    pub message: Message,
    /// What it cost.
    pub usage: Usage,
    /// It came from [`Chat`](super::Chat)'s cache, and cost nothing.
    pub cached: bool,
}

impl Reply {
    /// A reply that a model has just given.
    pub fn new(message: Message, usage: Usage) -> Self {
        Self {
            message,
            usage,
            cached: false,
        }
    }
}

/// Tokens used, as far as the provider says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read.
    pub input: u64,
    /// Tokens written.
    pub output: u64,
}

impl Usage {
    /// The given counts.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output }
    }

    /// Adds more, also as a reducer: `#[state(reduce = Usage::include)]`.
    pub fn include(&mut self, more: Self) {
        *self = Self::new(
            self.input.saturating_add(more.input),
            self.output.saturating_add(more.output),
        );
    }
}
