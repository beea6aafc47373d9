//! A typed result at the end of an agent's turn.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, Error, ErrorKind, NodeResult};

use super::{Middleware, ModelCall, ModelOutput};
use crate::conversation::{AgentState, turn};
use crate::model::{Message, ToolChoice};
use crate::tool::{Tool, ToolContext, ToolOutput};

pub(super) const RESULT_TOOL: &str = "final_result";
const DESCRIPTION: &str = "Gives your final result, and ends your turn.";

/// Makes an agent end each turn with a `T`, which [`AgentState::output`] reads.
///
/// The model gives it by calling the tool `final_result`, which works beside other tools with every
/// provider. If it does not fit, or the model answers in plain words, the model is told why and tries
/// again. The run fails after three such attempts.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::agent::Dialogue;
/// use stepgraph_agents::middleware::Output;
///
/// # let chat = Chat::new(Scripted::new([]));
/// #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
/// struct Rating {
///     stars: u8,
/// }
///
/// let output = Output::<Dialogue, Rating>::new().check(|rating, _| match rating.stars {
///     1..=5 => Ok(()),
///     _ => Err("Give 1 to 5 stars.".into()),
/// });
/// let agent = Agent::new(chat).with(output);
/// ```
pub struct Output<S: AgentState, T> {
    store: fn(S::Update, T) -> S::Update,
    check: fn(&T, &S) -> Result<(), String>,
    attempts: usize,
}

/// The tool's arguments for a result that is not an object itself.
#[derive(Deserialize, JsonSchema)]
struct Wrapped<T> {
    result: T,
}

impl<S: AgentState, T> Output<S, T> {
    /// What [`Agent::output`](crate::agent::Agent::output) adds.
    pub fn new() -> Self {
        Self {
            store: |update, _| update,
            check: |_, _| Ok(()),
            attempts: 3,
        }
    }

    /// Also puts the result in a field of the state: `.store(|update, result| update.resolution(Some(result)))`.
    #[must_use]
    pub fn store(self, store: fn(S::Update, T) -> S::Update) -> Self {
        Self { store, ..self }
    }

    /// Refuses results that fit the type but are wrong. The model is given the reason.
    #[must_use]
    pub fn check(self, check: fn(&T, &S) -> Result<(), String>) -> Self {
        Self { check, ..self }
    }

    /// How often the model may try.
    #[must_use]
    pub fn attempts(self, attempts: usize) -> Self {
        Self { attempts, ..self }
    }
}

impl<S: AgentState, T: Serialize> Output<S, T> {
    fn accept(self, result: T, state: &S) -> NodeResult<ToolOutput<S>> {
        (self.check)(&result, state)?;
        let output = ToolOutput::new(serde_json::to_string(&result)?);
        let update = (self.store)(S::Update::default(), result);
        Ok(output.with_update(update).end_turn())
    }
}

#[async_trait]
impl<S, T> Middleware<S> for Output<S, T>
where
    S: AgentState,
    T: Serialize + DeserializeOwned + JsonSchema + Send + 'static,
{
    fn tools(&self) -> Vec<Tool<S>> {
        let this = *self;
        let accept =
            move |result, call: ToolContext<S>| async move { this.accept(result, call.state()) };
        let tool = if crate::model::schema::<T>()["type"] == "object" {
            Tool::from_fn(RESULT_TOOL, DESCRIPTION, accept)
        } else {
            Tool::from_fn(RESULT_TOOL, DESCRIPTION, move |Wrapped { result }, call| {
                accept(result, call)
            })
        };
        vec![tool]
    }

    async fn before_model(
        &self,
        call: &mut ModelCall<S>,
        state: &S,
        _: &Context,
    ) -> NodeResult<()> {
        let failures = failed_attempts(state.messages());
        if let Some(last) = failures.last()
            && failures.len() >= self.attempts
        {
            let message = format!(
                "the model gave no result that fits in {} attempts: {}",
                failures.len(),
                last.content
            );
            return Err(Error::new(ErrorKind::InvalidValue, message).into());
        }
        call.add_instructions(&format!("When you are done, call `{RESULT_TOOL}`."));
        // In the last round no other tool may be called.
        if call.request.tool_choice == ToolChoice::None {
            call.request.tool_choice = ToolChoice::Tool(RESULT_TOOL.into());
        }
        Ok(())
    }

    async fn after_model(&self, output: &mut ModelOutput<S>, _: &S, _: &Context) -> NodeResult<()> {
        if output.reply.message.tool_calls.is_empty() {
            let mut reminder =
                Message::user(format!("Give your result by calling `{RESULT_TOOL}`."));
            reminder.name = Some(RESULT_TOOL.into());
            output.ask_again(reminder);
        }
        Ok(())
    }
}

/// The messages of this turn that told the model that its result was missing or did not fit.
fn failed_attempts(messages: &[Message]) -> Vec<&Message> {
    let mut failures = Vec::new();
    for message in turn::since_input(messages) {
        if message.metadata.contains_key(turn::ENDS_TURN) {
            // A graph may come back to an agent without new input, and the count then begins anew.
            failures.clear();
        } else if message.name.as_deref() == Some(RESULT_TOOL) {
            failures.push(message);
        }
    }
    failures
}

impl<S: AgentState, T> Default for Output<S, T> {
    fn default() -> Self {
        Self::new()
    }
}

// Deriving these would require them of `T` too.
impl<S: AgentState, T> Clone for Output<S, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: AgentState, T> Copy for Output<S, T> {}

impl<S: AgentState, T> std::fmt::Debug for Output<S, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Output").finish_non_exhaustive()
    }
}
