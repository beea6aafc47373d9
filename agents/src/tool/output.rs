//! What a tool gives back, and how that is recorded.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use stepgraph::{NodeResult, Result, Route, State, Update};

use super::context::NoState;
use crate::conversation::turn::{ENDS_TURN, HANDOFF};
use crate::model::{Message, Part, ToolCall};

/// In the metadata of the result of a call that a person has rejected.
const REJECTED: &str = "rejected";
/// In the metadata of the result of a call that a guard has refused.
const REFUSED: &str = "refused";

/// A tool's result, with what else is to happen.
///
/// ```
/// use stepgraph_agents::model::Part;
/// use stepgraph_agents::tool::ToolOutput;
///
/// # let png = vec![0];
/// let chart: ToolOutput = ToolOutput::new("Sales by month").with_part(Part::image("image/png", png));
/// ```
#[derive(Clone)]
#[must_use]
#[non_exhaustive]
pub struct ToolOutput<S: State = NoState> {
    /// The text for the model.
    pub content: String,
    /// Images and files for the model.
    pub parts: Vec<Part>,
    /// Tells the model that the call has failed.
    pub is_error: bool,
    /// Is stored with the result's message, and never sent to the model.
    pub metadata: Map<String, Json>,
    /// Is applied to the state together with the result.
    pub update: S::Update,
}

impl<S: State> ToolOutput<S> {
    /// A result with this text.
    pub fn new(content: impl Into<String>) -> Self {
        Self {
            content: content.into(),
            parts: Vec::new(),
            is_error: false,
            metadata: Map::new(),
            update: S::Update::default(),
        }
    }

    /// A failure, in words for the model.
    pub fn error(content: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::new(content)
        }
    }

    pub(crate) fn rejected(reason: &str) -> Self {
        let mut output = Self::error(format!("A person rejected this call: {reason}"));
        output.metadata.insert(REJECTED.into(), true.into());
        output
    }

    /// Whether a person has rejected the call, so that trying it again is of no use.
    pub fn is_rejected(&self) -> bool {
        self.metadata.contains_key(REJECTED)
    }

    pub(crate) fn refused(reason: String) -> Self {
        let mut output = Self::error(reason);
        output.metadata.insert(REFUSED.into(), true.into());
        output
    }

    /// Whether one of the context's [`Guards`](crate::model::Guards) has kept the call from being made.
    pub fn is_refused(&self) -> bool {
        self.metadata.contains_key(REFUSED)
    }

    /// Adds an image or a file.
    pub fn with_part(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    /// Sets the update to the state.
    pub fn with_update(self, update: S::Update) -> Self {
        Self { update, ..self }
    }

    /// Makes this result the agent's answer. The reply's other calls finish, and the model is not
    /// called again.
    pub fn end_turn(mut self) -> Self {
        self.metadata.insert(ENDS_TURN.into(), true.into());
        self
    }

    /// Whether this result is the agent's answer, because it [ends the turn](Self::end_turn).
    pub fn is_final(&self) -> bool {
        self.metadata.contains_key(ENDS_TURN)
    }

    /// Ends the turn, and leaves the agent's graph by this exit. The tool must have declared the type
    /// with [`hands_over`](super::Tool::hands_over).
    pub fn hand_over<R: Route>(self, route: R) -> Self {
        self.hand_over_to(R::NAMES[route.index()])
    }

    pub(super) fn hand_over_to(mut self, route: &str) -> Self {
        self.metadata.insert(HANDOFF.into(), route.into());
        self.end_turn()
    }

    /// The result as a message, and the update that goes with it.
    pub(crate) fn split(self, call: &ToolCall) -> (Message, S::Update) {
        let mut message = Message::tool(call, self.content);
        message.name = Some(call.name.clone());
        message.parts = self.parts;
        message.is_error = self.is_error;
        message.metadata = self.metadata;
        (message, self.update)
    }

    pub(super) fn for_state<T: State>(self) -> ToolOutput<T> {
        ToolOutput {
            content: self.content,
            parts: self.parts,
            is_error: self.is_error,
            metadata: self.metadata,
            update: T::Update::default(),
        }
    }

    pub(super) fn to_record(&self) -> Result<Recorded> {
        let update = self.update.to_json()?;
        let has_update = update.as_object().is_none_or(|fields| !fields.is_empty());
        if !has_update && !self.is_error && self.parts.is_empty() && self.metadata.is_empty() {
            return Ok(Recorded::Text(self.content.clone()));
        }
        Ok(Recorded::Whole {
            content: self.content.clone(),
            parts: self.parts.clone(),
            is_error: self.is_error,
            metadata: self.metadata.clone(),
            update,
        })
    }

    pub(super) fn from_record(recorded: Recorded) -> Result<Self> {
        match recorded {
            Recorded::Text(content) => Ok(Self::new(content)),
            Recorded::Whole {
                content,
                parts,
                is_error,
                metadata,
                update,
            } => Ok(Self {
                content,
                parts,
                is_error,
                metadata,
                update: S::Update::from_json(update)?,
            }),
        }
    }
}

impl<S: State> std::fmt::Debug for ToolOutput<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ToolOutput")
            .field("content", &self.content)
            .field("is_error", &self.is_error)
            .finish_non_exhaustive()
    }
}

/// The stored result of a tool's step. Format 1 has only `Text`.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Recorded {
    Text(String),
    Whole {
        content: String,
        parts: Vec<Part>,
        is_error: bool,
        metadata: Map<String, Json>,
        update: Json,
    },
}

/// What a tool may return: a [`ToolOutput`], a string, or any other value, which the model gets as JSON.
#[diagnostic::on_unimplemented(
    message = "a tool for `{S}` cannot return `{Self}`",
    note = "return a value that implements `Serialize`, or a `ToolOutput` of the state that the tool's `ToolContext` names"
)]
pub trait IntoToolOutput<S: State> {
    /// The result for the model.
    fn into_tool_output(self) -> NodeResult<ToolOutput<S>>;
}

#[diagnostic::do_not_recommend]
impl<S: State, T: Serialize> IntoToolOutput<S> for T {
    fn into_tool_output(self) -> NodeResult<ToolOutput<S>> {
        match serde_json::to_value(self)? {
            Json::String(text) => Ok(ToolOutput::new(text)),
            other => Ok(ToolOutput::new(other.to_string())),
        }
    }
}

impl<S: State> IntoToolOutput<S> for ToolOutput<S> {
    fn into_tool_output(self) -> NodeResult<Self> {
        Ok(self)
    }
}
