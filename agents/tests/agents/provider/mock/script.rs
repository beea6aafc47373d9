//! What a mock was asked and what it is to say, in words that are the same for every wire.

use serde_json::Value as Json;

/// What every reply spends on thinking. It counts against the request's limit.
pub(crate) const THINKING_TOKENS: u64 = 600;
/// What the model thinks.
pub(crate) const THOUGHT: &str = "Let me think.";

/// A request that passed the rules.
#[derive(Clone, Debug, Default)]
pub(crate) struct Asked {
    pub body: Json,
    /// The tools that the model may call now.
    pub callable: Vec<String>,
    pub schema: Option<Json>,
    pub max_tokens: Option<u64>,
    /// How many tool results the conversation holds.
    pub results: usize,
    /// How many of the model's earlier thoughts came back.
    pub thoughts: usize,
}

/// A reply. It reports 100 input tokens, 60 of them cached, and 10 output tokens after thinking.
#[derive(Clone, Debug, Default)]
pub(crate) struct Say {
    pub text: String,
    pub calls: Vec<(String, Json)>,
    pub end: End,
}

/// How a reply's stream ends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum End {
    #[default]
    Normal,
    Length,
    Filter,
    Refusal,
    /// The connection closes in good order, but no finish reason came.
    CutOff,
    /// The server reports that it is overloaded, after the status 200.
    ErrorEvent,
}

impl Say {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub(crate) fn call(mut self, name: &str, args: Json) -> Self {
        self.calls.push((name.into(), args));
        self
    }

    pub(crate) fn ending(self, end: End) -> Self {
        Self { end, ..self }
    }
}

/// Splits a text in two, as a stream would.
pub(super) fn halves(text: &str) -> [&str; 2] {
    let middle = text.floor_char_boundary(text.len() / 2);
    text.split_at(middle).into()
}
