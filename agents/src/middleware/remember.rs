//! [`Memory`] as middleware.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, Error, ErrorKind, NodeResult};

use super::size::{after_instructions, take_before};
use super::{Middleware, ModelCall, ModelOutput, NextModel};
use crate::conversation::{HasSlots, Slot};
use crate::memory::{self, Memory, Transcript, Turn};
use crate::model::{Message, Role};
use crate::tool::{Tool, ToolContext};

const TOOL: &str = "remember";

const DESCRIPTION: &str =
    "Keeps a lasting fact about the person, for this conversation and later ones.";

const PREFACE: &str = "This is what you remember that may bear on the next message:";

/// Sends what a [`Memory`] recalls in place of the earlier turns. The thread keeps them.
///
/// The context is built once a turn, and kept in the slot `recalled`. The model gets the tool `remember`,
/// with which it pins and withdraws facts. With a [user](Self::user), facts and a summary of the
/// conversation also go to the graph's store, for that user's other threads. A thread holds
/// what its user has said, so a turn of any other user fails.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::memory::Memory;
/// use stepgraph_agents::middleware::Remember;
///
/// # let chat = Chat::new(Scripted::new([]));
/// let remember = Remember::new(Memory::new("support")).user(|_, _| Some("ada".into()));
/// let agent = Agent::new(chat).with(remember);
/// ```
#[must_use]
pub struct Remember<S> {
    memory: Memory,
    user: Arc<FindUser<S>>,
    annotate: Arc<Annotate>,
}

type FindUser<S> = dyn Fn(&S, &Context) -> Option<String> + Send + Sync;
type Annotate = dyn Fn(&Message, Turn) -> Turn + Send + Sync;

/// What the slot holds.
#[derive(Serialize, Deserialize)]
struct Recalled {
    text: String,
    /// The id of the message with which the present turn began.
    turn: String,
    /// The first user that the thread has had.
    #[serde(default)]
    user: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Fact {
    /// What the fact is about, such as `diet`. It replaces an earlier fact on the same topic.
    topic: String,
    /// The fact in one sentence, or nothing to forget the earlier one.
    fact: String,
}

fn slot() -> Slot<Recalled> {
    Slot::new("recalled")
}

impl<S: HasSlots> Remember<S> {
    /// Recalls from the thread's own messages, within the memory's budget.
    pub fn new(memory: Memory) -> Self {
        Self {
            memory,
            user: Arc::new(|_, _| None),
            annotate: Arc::new(|_, turn| turn),
        }
    }

    /// Says whose long-term memory to use. With a user, the graph must have a store.
    pub fn user(
        self,
        user: impl Fn(&S, &Context) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            user: Arc::new(user),
            ..self
        }
    }

    /// Adds facts, a date or an importance to the turn that is made of each message.
    pub fn annotate(
        self,
        annotate: impl Fn(&Message, Turn) -> Turn + Send + Sync + 'static,
    ) -> Self {
        Self {
            annotate: Arc::new(annotate),
            ..self
        }
    }

    /// Makes a turn of each message that says something or has pinned a fact.
    fn turns(&self, messages: &[Message]) -> Vec<Turn> {
        let mut turns = Vec::new();
        for round in messages.chunk_by(|_, next| next.role == Role::Tool) {
            let message = &round[0];
            let speaker = match message.role {
                Role::User => "User",
                Role::Assistant => "Assistant",
                _ => continue,
            };
            let mut turn = Turn::new(message.name.as_deref().unwrap_or(speaker), &message.content);
            turn.slots = facts_of(round);
            if !turn.text.is_empty() || !turn.slots.is_empty() {
                turns.push((self.annotate)(message, turn));
            }
        }
        turns
    }

    async fn recall(
        &self,
        turn: &[Message],
        earlier: &[Message],
        user: Option<&str>,
        ctx: &Context,
    ) -> NodeResult<String> {
        let question: Vec<&str> = turn
            .iter()
            .filter(|message| message.role == Role::User)
            .map(|message| &*message.content)
            .collect();
        let question = question.join("\n");
        let text = ctx.step("recall", |_| async {
            let recollection = self.memory.recollect(ctx, user).await?;
            let transcript = Transcript::from_iter(self.turns(earlier));
            let context = self.memory.context(&question, &transcript, &recollection);
            Ok(context.text)
        });
        Ok(text.await?)
    }
}

impl Fact {
    fn into_slot(self) -> memory::Slot {
        match self.fact.trim() {
            "" => memory::Slot::withdraw(self.topic),
            fact => memory::Slot::new(self.topic, fact).pinned(),
        }
    }
}

/// Reads the facts of a round from its results, which hold what ran even if a person edited the call.
fn facts_of(round: &[Message]) -> Vec<memory::Slot> {
    let calls = round[0].tool_calls.iter().filter(|call| call.name == TOOL);
    let calls: HashSet<&String> = calls.map(|call| &call.id).collect();
    let mut facts = Vec::new();
    for result in &round[1..] {
        if let Some(id) = &result.tool_call_id
            && calls.contains(id)
        {
            let last_line = result.content.lines().last().unwrap_or_default();
            facts.extend(serde_json::from_str(last_line).ok());
        }
    }
    facts
}

/// Returns the position of the first of the person's latest messages in a row.
fn start_of_turn(messages: &[Message]) -> Option<usize> {
    let last = messages
        .iter()
        .rposition(|message| message.role == Role::User)?;
    let in_a_row = messages[..last]
        .iter()
        .rev()
        .take_while(|message| message.role == Role::User);
    Some(last - in_a_row.count())
}

fn position_of(messages: &[Message], id: &str) -> Option<usize> {
    messages.iter().rposition(|message| message.id == id)
}

#[async_trait]
impl<S: HasSlots> Middleware<S> for Remember<S> {
    fn tools(&self) -> Vec<Tool<S>> {
        let memory = self.memory.clone();
        let user = self.user.clone();
        let remember = move |fact: Fact, call: ToolContext<S>| {
            let memory = memory.clone();
            let user = user(call.state(), call.context());
            async move {
                let fact = fact.into_slot();
                if let Some(user) = user {
                    let turn = Turn::new("", "").slot(fact.clone());
                    memory
                        .save_facts(call.context().store()?, &user, &[turn])
                        .await?;
                }
                Ok(fact)
            }
        };
        vec![Tool::from_fn(TOOL, DESCRIPTION, remember)]
    }

    async fn around_model(
        &self,
        mut call: ModelCall<S>,
        state: &S,
        ctx: &Context,
        next: &NextModel<'_, S>,
    ) -> NodeResult<ModelOutput<S>> {
        let user = (self.user)(state, ctx);
        let messages = &mut call.request.messages;
        let stored = slot().get(state)?;
        let first_user = stored.as_ref().and_then(|stored| stored.user.clone());
        if first_user.is_some() && user.is_some() && first_user != user {
            return Err(Error::new(ErrorKind::Usage, "the thread belongs to another user").into());
        }
        // What was recalled at the start of a turn serves all of its later rounds.
        let mut kept = None;
        if let Some(stored) = stored
            && !call.is_first
            && let Some(start) = position_of(messages, &stored.turn)
        {
            kept = Some((start, stored.text));
        }
        let (start, text) = match (kept, start_of_turn(messages)) {
            (Some(kept), _) => kept,
            (None, None) => return next.run(call).await,
            (None, Some(start)) => {
                let (earlier, turn) = messages.split_at(start);
                let recalled = Recalled {
                    text: self.recall(turn, earlier, user.as_deref(), ctx).await?,
                    turn: turn[0].id.clone(),
                    user: first_user.or_else(|| user.clone()),
                };
                slot().set(&mut call.update, &recalled)?;
                (start, recalled.text)
            }
        };
        let mut new_turns = self.turns(&messages[start..]);
        let earlier = take_before(messages, start);
        let context = Message::user(format!("{PREFACE}\n\n{text}"));
        messages.insert(after_instructions(messages), context);

        let output = next.run(call).await?;
        let reply = &output.reply.message;
        if let Some(user) = user
            && reply.tool_calls.is_empty()
        {
            new_turns.extend(self.turns(std::slice::from_ref(reply)));
            self.memory
                .save(ctx, &user, &self.turns(&earlier), &new_turns)
                .await?;
        }
        Ok(output)
    }
}

impl<S> std::fmt::Debug for Remember<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Remember").field(&self.memory).finish()
    }
}
