//! Keeping sensitive text from models, and out of replies.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value as Json;
use stepgraph::{Context, NodeResult};

use super::detector::Detector;
use super::rules::{Action, Rules};
use crate::conversation::AgentState;
use crate::middleware::notice::{STOPPED_BY, end_turn, stream};
use crate::middleware::{Middleware, ModelCall, ModelOutput, NextModel, NextTool, ToolRequest};
use crate::model::{Guards, Message, Part, Request, Role};
use crate::tool::ToolOutput;

/// Replaces sensitive text in the person's messages, in tools' results and in replies.
///
/// The thread's messages are rewritten, and so is every request that is made further in, by other
/// middleware, tools and sub-agents. While replies are checked, none of those models streams, and the
/// agent's reply is sent as one piece. Pictures and files are not read. The thread's history and its
/// recorded steps still hold the text as it came.
///
/// ```
/// # use stepgraph_agents::{agent::Agent, middleware::{Detector, Redact}, model::{Chat, Scripted}};
/// # let chat = Chat::new(Scripted::new([]));
/// let redact = Redact::new()
///     .replace(Detector::email())
///     .mask(Detector::card())
///     .hash(Detector::pattern("patient", r"P-[0-9]{6}")?, "a secret of yours")
///     .block(Detector::key());
/// let agent = Agent::new(chat).with(redact);
/// # Ok::<(), stepgraph::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Redact {
    rules: Arc<Rules>,
    input: bool,
    results: bool,
    replies: bool,
}

impl Redact {
    /// Has no detectors yet. It will check input, results and replies.
    pub fn new() -> Self {
        Self {
            rules: Arc::default(),
            input: true,
            results: true,
            replies: true,
        }
    }

    /// Writes `[redacted NAME]` for what `detector` finds.
    pub fn replace(self, detector: Detector) -> Self {
        self.rule(detector, Action::Replace)
    }

    /// Writes `[redacted NAME ****1234]`, with the last four characters but at most a third of them.
    pub fn mask(self, detector: Detector) -> Self {
        self.rule(detector, Action::Mask)
    }

    /// Writes `[redacted NAME #HASH]`, so that a model can tell whether two values are the same.
    /// Whoever knows `secret` can test guesses against the hash.
    pub fn hash(self, detector: Detector, secret: impl Into<Vec<u8>>) -> Self {
        self.rule(
            detector,
            Action::Hash {
                secret: secret.into(),
            },
        )
    }

    /// Withholds the whole of a result or a reply, and says why. Input is not answered, and stays in
    /// the thread with the finding replaced.
    pub fn block(self, detector: Detector) -> Self {
        self.rule(detector, Action::Block)
    }

    /// Whether the person's messages are checked.
    pub fn input(self, input: bool) -> Self {
        Self { input, ..self }
    }

    /// Whether tools' results are checked.
    pub fn results(self, results: bool) -> Self {
        Self { results, ..self }
    }

    /// Whether replies are checked: their text, their reasoning and the arguments of their calls.
    pub fn replies(self, replies: bool) -> Self {
        Self { replies, ..self }
    }

    fn rule(mut self, detector: Detector, action: Action) -> Self {
        Arc::make_mut(&mut self.rules).add(detector, action);
        self
    }

    /// Covers the model calls further in, whoever makes them and whatever is added to them on the way.
    fn guards(&self, ctx: &Context) -> Guards {
        let redact = self.clone();
        let guards = Guards::of(ctx).rewrite(move |request| redact.clean_request(request));
        if self.replies { guards.quiet() } else { guards }
    }

    fn clean_request(&self, request: &mut Request) {
        for message in &mut request.messages {
            match message.role {
                Role::User if self.input => {
                    self.clean_text(&mut message.content);
                }
                Role::Tool if self.results => {
                    self.clean_result(&mut message.content, &mut message.parts);
                }
                _ => {}
            }
        }
    }

    /// Returns the name of a detector that blocks the text, if there is one.
    fn clean_text(&self, text: &mut String) -> Option<&str> {
        let redacted = self.rules.apply(text)?;
        *text = redacted.text;
        redacted.blocked_by
    }

    /// Returns whether the result was withheld.
    fn clean_result(&self, text: &mut String, parts: &mut Vec<Part>) -> bool {
        let Some(detector) = self.clean_text(text) else {
            return false;
        };
        *text = format!("The result is withheld, because it holds blocked text ({detector}).");
        parts.clear();
        true
    }

    /// Rewrites what the person has lately said, in the thread and in the request. Returns the name of
    /// a detector that blocks a message which has not been answered.
    fn clean_input<S: AgentState>(&self, call: &mut ModelCall<S>, state: &S) -> Option<&str> {
        let mut is_answered = false;
        // Middleware further in may have added a message to the last round, so that round is read too.
        for message in state.messages().iter().rev() {
            match message.role {
                Role::Assistant if is_answered => break,
                Role::Assistant => is_answered = true,
                Role::User => {
                    let Some(redacted) = self.rules.apply(&message.content) else {
                        continue;
                    };
                    let mut stored = message.clone();
                    stored.content = redacted.text;
                    S::add_message(&mut call.update, stored);
                }
                _ => {}
            }
        }
        let mut blocked_by = None;
        let latest = call.request.messages.iter_mut().rev();
        let unanswered = latest.take_while(|message| message.role != Role::Assistant);
        for message in unanswered.filter(|message| message.role == Role::User) {
            blocked_by = blocked_by.or(self.clean_text(&mut message.content));
        }
        blocked_by
    }

    fn clean_reply(&self, reply: &mut Message) {
        let mut blocked_by = self.clean_text(&mut reply.content);
        for call in &mut reply.tool_calls {
            blocked_by = blocked_by.or(self.clean_json(&mut call.args));
        }
        // Reasoning is signed, so it can only be kept whole or dropped.
        reply.parts.retain(|part| match part {
            Part::Reasoning(reasoning) => self.rules.apply(&reasoning.text).is_none(),
            _ => true,
        });
        if let Some(detector) = blocked_by {
            reply.content =
                format!("My reply is withheld, because it holds blocked text ({detector}).");
            reply.tool_calls.clear();
            reply.parts.clear();
            reply.metadata.insert(STOPPED_BY.into(), "redact".into());
        }
    }

    fn clean_json(&self, value: &mut Json) -> Option<&str> {
        let mut blocked_by = None;
        match value {
            Json::String(text) => blocked_by = self.clean_text(text),
            Json::Number(number) => {
                let redacted = self.rules.apply(&number.to_string())?;
                *value = redacted.text.into();
                blocked_by = redacted.blocked_by;
            }
            Json::Array(items) => {
                for item in items {
                    blocked_by = blocked_by.or(self.clean_json(item));
                }
            }
            Json::Object(fields) => {
                for (mut name, mut field) in std::mem::take(fields) {
                    blocked_by = blocked_by.or(self.clean_text(&mut name));
                    blocked_by = blocked_by.or(self.clean_json(&mut field));
                    fields.insert(name, field);
                }
            }
            Json::Null | Json::Bool(_) => {}
        }
        blocked_by
    }
}

#[async_trait]
impl<S: AgentState> Middleware<S> for Redact {
    async fn around_model(
        &self,
        mut call: ModelCall<S>,
        state: &S,
        ctx: &Context,
        next: &NextModel<'_, S>,
    ) -> NodeResult<ModelOutput<S>> {
        if self.input
            && let Some(detector) = self.clean_input(&mut call, state)
        {
            let text =
                format!("I cannot take your message, because it holds blocked text ({detector}).");
            return Ok(end_turn(call, "redact", text, ctx).await);
        }
        let mut output = next.run_with(call, self.guards(ctx)).await?;
        if self.replies {
            self.clean_reply(&mut output.reply.message);
            stream(&output.reply.message, ctx).await;
        }
        Ok(output)
    }

    async fn around_tool(
        &self,
        request: ToolRequest,
        _: &S,
        ctx: &Context,
        next: &NextTool<'_, S>,
    ) -> NodeResult<ToolOutput<S>> {
        let mut output = next.run_with(request, self.guards(ctx)).await?;
        if self.results {
            output.is_error |= self.clean_result(&mut output.content, &mut output.parts);
        }
        Ok(output)
    }
}

impl Default for Redact {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Redact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.rules.names()).finish()
    }
}
