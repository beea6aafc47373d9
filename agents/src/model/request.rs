//! What a model is asked.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value as Json;

use super::message::Message;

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

/// Whether the model has to call a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It is told of the tools, but must answer without them.
    None,
    /// It must call at least one.
    Required,
    /// It must call the tool of this name.
    Tool(String),
}

/// How long a model should reason before it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReasoningEffort {
    /// Not at all.
    None,
    /// As little as the model can while it still reasons.
    Minimal,
    /// Briefly.
    Low,
    /// For a moderate time.
    Medium,
    /// At length.
    High,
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
    /// Whether it has to call a tool.
    pub tool_choice: ToolChoice,
    /// How long it should reason. By default that is left to the provider.
    pub reasoning_effort: Option<ReasoningEffort>,
    /// Asks the provider to cache the prompt, where it does not do so unasked.
    pub cache_prompt: bool,
    /// Texts at which the reply ends.
    pub stop: Vec<String>,
    /// By a provider's name, an object with more fields for the body that is sent to that provider.
    pub provider_options: BTreeMap<String, Json>,
    /// Has a reply that ended by length, filter or refusal returned as it is, and not as an error.
    pub accept_incomplete: bool,
    /// Has a request that is too long fail as `ContextLength`, and not be cut to fit.
    pub refuse_cuts: bool,
    /// About how many of `max_tokens` the text may take, so that a model which rambles cannot use
    /// the room that was left for reasoning.
    pub(crate) max_answer_tokens: Option<u32>,
}

impl Request {
    /// A request for the next message of a conversation.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            ..Self::default()
        }
    }

    /// A request with one message from the person.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new([Message::user(text)])
    }

    /// One question under some instructions, at temperature 0.
    pub fn instruct(instructions: impl Into<String>, question: impl Into<String>) -> Self {
        Self {
            temperature: Some(0.0),
            ..Self::new([Message::system(instructions), Message::user(question)])
        }
    }

    /// The same request with other messages, without a copy of its own.
    pub(super) fn with_messages(&self, messages: Vec<Message>) -> Self {
        Self {
            messages,
            tools: self.tools.clone(),
            schema: self.schema.clone(),
            tool_choice: self.tool_choice.clone(),
            stop: self.stop.clone(),
            provider_options: self.provider_options.clone(),
            ..*self
        }
    }

    /// Limits the reply's length.
    #[must_use]
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.max_tokens = Some(tokens);
        self
    }

    /// Limits the reply to an answer of about `tokens` and the reasoning before it, which providers
    /// count against the same limit.
    pub(crate) fn answer_tokens(mut self, tokens: u32) -> Self {
        // A whole limit above 4,096 is refused by some older models.
        const ROOM_FOR_REASONING: u32 = 3600;
        self.max_answer_tokens = Some(tokens);
        self.max_tokens(tokens.saturating_add(ROOM_FOR_REASONING))
    }

    /// Says whether the model has to call a tool.
    #[must_use]
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.tool_choice = choice;
        self
    }

    /// Says how long the model should reason.
    #[must_use]
    pub fn reasoning_effort(mut self, effort: ReasoningEffort) -> Self {
        self.reasoning_effort = Some(effort);
        self
    }

    /// Asks the provider to cache the prompt.
    #[must_use]
    pub fn cache_prompt(mut self) -> Self {
        self.cache_prompt = true;
        self
    }

    /// Adds a text at which the reply ends.
    #[must_use]
    pub fn stop(mut self, text: impl Into<String>) -> Self {
        self.stop.push(text.into());
        self
    }

    /// Sets more fields for the body that is sent to one provider. Other providers do not get them.
    #[must_use]
    pub fn provider_options(mut self, provider: impl Into<String>, options: Json) -> Self {
        self.provider_options.insert(provider.into(), options);
        self
    }

    /// Accepts a reply that ended by length, filter or refusal. Its `stop_reason` tells which.
    #[must_use]
    pub fn accept_incomplete(mut self) -> Self {
        self.accept_incomplete = true;
        self
    }
}
