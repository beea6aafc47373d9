//! Leaving old tool results out of a long request.

use std::collections::{BTreeSet, HashSet};

use async_trait::async_trait;
use serde_json::json;
use stepgraph::{Context, NodeResult};

use super::size::{Counter, Size};
use super::{Middleware, ModelCall};
use crate::conversation::AgentState;
use crate::model::{Message, Role};

/// Sends a placeholder for each old tool result once the conversation is long. The thread keeps them.
///
/// The results of the last round are never cleared, since the model has not seen them yet.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::middleware::ClearResults;
///
/// # let chat = Chat::new(Scripted::new([]));
/// let agent = Agent::new(chat).with(ClearResults::over(50_000).keep(5).except(["load_skill"]));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ClearResults {
    threshold: Size,
    keep: usize,
    except: BTreeSet<String>,
    placeholder: String,
    clears_arguments: bool,
    counter: Counter,
}

impl ClearResults {
    /// Clears results while the conversation has more than this many tokens.
    pub fn over(tokens: usize) -> Self {
        Self {
            threshold: Size::Tokens(tokens),
            keep: 3,
            except: BTreeSet::new(),
            placeholder: "[This result was cleared to save room.]".into(),
            clears_arguments: false,
            counter: Counter::default(),
        }
    }

    /// How many of the latest results stay; 3 by default.
    pub fn keep(self, keep: usize) -> Self {
        Self { keep, ..self }
    }

    /// Never clears the results of these tools.
    pub fn except(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.except.extend(tools.into_iter().map(Into::into));
        self
    }

    /// The text that is sent for a cleared result.
    pub fn placeholder(self, text: impl Into<String>) -> Self {
        Self {
            placeholder: text.into(),
            ..self
        }
    }

    /// Also clears the arguments of the calls whose results are cleared.
    pub fn with_arguments(self) -> Self {
        Self {
            clears_arguments: true,
            ..self
        }
    }

    /// Counts a message's tokens with your function, in place of [`Message::estimated_tokens`].
    pub fn counter(self, count: impl Fn(&Message) -> usize + Send + Sync + 'static) -> Self {
        Self {
            counter: Counter::new(count),
            ..self
        }
    }

    /// Clears the results among `round`, which is a message and the results after it.
    fn clear(&self, round: &mut [Message]) {
        let Some((reply, results)) = round.split_first_mut() else {
            return;
        };
        let excepted = reply
            .tool_calls
            .iter()
            .filter(|call| self.except.contains(&call.name));
        let excepted: HashSet<&String> = excepted.map(|call| &call.id).collect();
        let mut cleared = HashSet::new();
        for result in results {
            if let Some(id) = &result.tool_call_id
                && !excepted.contains(id)
            {
                cleared.insert(id);
                result.content.clone_from(&self.placeholder);
                result.parts.clear();
            }
        }
        for call in &mut reply.tool_calls {
            if self.clears_arguments && cleared.contains(&call.id) {
                call.args = json!({});
            }
        }
    }

    /// Returns the position from which all results stay.
    fn first_kept(&self, messages: &[Message]) -> usize {
        let last_reply = messages
            .iter()
            .rposition(|message| message.role == Role::Assistant);
        let results = (0..messages.len())
            .rev()
            .filter(|at| messages[*at].role == Role::Tool);
        let oldest_kept = results.take(self.keep).last().unwrap_or(messages.len());
        oldest_kept.min(last_reply.unwrap_or(0))
    }
}

#[async_trait]
impl<S: AgentState> Middleware<S> for ClearResults {
    async fn before_model(&self, call: &mut ModelCall<S>, _: &S, _: &Context) -> NodeResult<()> {
        let messages = &mut call.request.messages;
        if self.threshold.overflow(messages, &self.counter).is_some() {
            let end = self.first_kept(messages);
            for round in messages[..end].chunk_by_mut(|_, next| next.role == Role::Tool) {
                self.clear(round);
            }
        }
        Ok(())
    }
}
