//! A model's call of a tool.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// A model's wish to call a tool.
///
/// Its JSON is LangChain's. OpenAI's, with a `function`, is read too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "GivenCall")]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, unchecked. If the model did not write valid JSON, this is its text as a string.
    pub args: Json,
    /// Tokens that some providers require back with the call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<String>,
    /// Other data that the provider sent with the call, and wants back unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Json>,
}

impl ToolCall {
    /// A call with a random id.
    pub fn new(name: impl Into<String>, args: Json) -> Self {
        Self {
            id: new_id(),
            name: name.into(),
            args,
            signatures: Vec::new(),
            extra_content: None,
        }
    }

    /// A call as providers send it, with its arguments as JSON text. No text means no arguments.
    pub fn from_text(id: impl Into<String>, name: impl Into<String>, args: &str) -> Self {
        Self::new(name, parse_args(args)).with_id(id)
    }

    /// Sets the id.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// What the model wrote in place of an object of arguments, such as JSON that breaks off.
    pub fn invalid_args(&self) -> Option<&str> {
        self.args.as_str()
    }
}

pub(super) fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

pub(super) fn parse_args(text: &str) -> Json {
    match serde_json::from_str(text) {
        Ok(Json::Null) => json!({}),
        Ok(args) => args,
        Err(_) if text.trim().is_empty() => json!({}),
        Err(_) => text.into(),
    }
}

/// A call as clients write it.
#[derive(Deserialize)]
struct GivenCall {
    id: Option<String>,
    name: Option<String>,
    #[serde(default = "no_args")]
    args: Json,
    function: Option<Function>,
    #[serde(default)]
    signatures: Vec<String>,
    extra_content: Option<Json>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default = "no_args")]
    arguments: Json,
}

fn no_args() -> Json {
    json!({})
}

impl TryFrom<GivenCall> for ToolCall {
    type Error = &'static str;

    fn try_from(given: GivenCall) -> Result<Self, Self::Error> {
        let (name, args) = match (given.function, given.name) {
            (Some(function), _) => match function.arguments {
                Json::String(text) => (function.name, parse_args(&text)),
                args => (function.name, args),
            },
            (None, Some(name)) => (name, given.args),
            (None, None) => return Err("a tool call needs a `name` or a `function`"),
        };
        Ok(Self {
            id: given.id.unwrap_or_else(new_id),
            name,
            args,
            signatures: given.signatures,
            extra_content: given.extra_content,
        })
    }
}
