//! The node that asks the model for its next reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, END, Error, ErrorKind, Goto, Handle, NodeResult};

use super::history;
use super::unread::refuse_unread;
use crate::conversation::AgentState;
use crate::conversation::turn::{FOLLOW_UP, Round};
use crate::middleware::{Layer, ModelCall, ModelOutput, NextModel};
use crate::model::{Chat, Message, Request, ToolChoice};

/// How many calls past the last round middleware may ask for, before the run fails.
const SPARE_ROUNDS: u32 = 10;

/// Writes a part of the system message.
pub(super) type Prompt<S> = Arc<dyn Fn(&S, &Context) -> NodeResult<String> + Send + Sync>;

/// The node's input when the agent has just been given input. After a tool it has none.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    NewTurn,
}

/// The node `model`. One run of it ends the turn, commits new messages from middleware, or calls the
/// model once through the middleware.
///
/// Its `END` only means that it does not run again at once: the graph's branch after it still sends
/// the reply's calls to the node `tool`.
pub(super) struct ModelNode<S: AgentState> {
    pub chat: Chat,
    pub prompts: Vec<Prompt<S>>,
    /// Every request is this one with messages.
    pub template: Request,
    pub layers: Vec<Layer<S>>,
    pub max_rounds: u32,
    /// This node itself.
    pub handle: Handle<Option<Entry>, Goto>,
}

impl<S: AgentState> ModelNode<S> {
    pub(super) async fn run(
        &self,
        state: &S,
        entry: Option<Entry>,
        ctx: &Context,
    ) -> NodeResult<(S::Update, Goto)> {
        let is_first = entry.is_some();
        // A round that ended before new input came is over, whatever it holds.
        let round = if is_first {
            None
        } else {
            Round::last(state.messages())
        };
        if round.as_ref().is_some_and(leads_elsewhere) {
            return Ok((S::Update::default(), END));
        }
        if let Some(update) = self.new_messages(state, ctx).await? {
            return Ok((update, self.handle.send(entry)));
        }
        if round.is_some_and(|round| round.final_result().is_some()) {
            return Ok((S::Update::default(), END));
        }
        let call = ModelCall {
            request: self.request(state, ctx)?,
            chat: self.chat.clone(),
            update: S::Update::default(),
            is_first,
            has_added_messages: false,
        };
        let chain = NextModel::new(&self.layers, state, ctx.clone(), &call_model);
        let output = chain.run(call).await?;
        refuse_unread(&ctx.unread_questions())?;
        Ok(self.update_and_route(output))
    }

    /// The update that stores a reply, and the route back to this node if middleware has asked again.
    fn update_and_route(&self, output: ModelOutput<S>) -> (S::Update, Goto) {
        let ModelOutput {
            reply,
            mut update,
            follow_ups,
        } = output;

        let declined = declined_calls(&reply.message, &follow_ups);
        S::add_message(&mut update, reply.message);
        for result in declined {
            S::add_message(&mut update, result);
        }
        S::add_usage(&mut update, reply.usage);
        S::add_round(&mut update);
        let next = if follow_ups.is_empty() {
            END
        } else {
            self.handle.into()
        };
        for mut message in follow_ups {
            message.metadata.insert(FOLLOW_UP.into(), true.into());
            S::add_message(&mut update, message);
        }
        (update, next)
    }

    /// An update that adds the messages of all middleware, if any has some.
    async fn new_messages(&self, state: &S, ctx: &Context) -> NodeResult<Option<S::Update>> {
        let mut update = None;
        for Layer { name, middleware } in &self.layers {
            let own = ctx.scope(name.as_str());
            for message in middleware.new_messages(state, &own).await? {
                S::add_message(update.get_or_insert_default(), message);
            }
        }
        Ok(update)
    }

    fn request(&self, state: &S, ctx: &Context) -> NodeResult<Request> {
        let round = state.rounds().saturating_add(1);
        if round > self.max_rounds.saturating_add(SPARE_ROUNDS) {
            let message = format!("the agent has no answer after {} model calls", round - 1);
            return Err(Error::new(ErrorKind::StepLimit, message).into());
        }
        let mut request = self.template.clone();
        let mut prompts = Vec::new();
        for prompt in &self.prompts {
            prompts.push(prompt(state, ctx)?);
        }
        if !prompts.is_empty() {
            request
                .messages
                .insert(0, Message::system(prompts.join("\n\n")));
        }
        request.messages = history::copy(request.messages.iter().chain(state.messages()), ctx);
        // The tools stay in the request, since some providers bind earlier reasoning to them.
        if round >= self.max_rounds {
            request.tool_choice = ToolChoice::None;
        }
        Ok(request)
    }
}

/// If middleware asks again, results for the calls that it has not answered, so that none is made.
fn declined_calls(reply: &Message, follow_ups: &[Message]) -> Vec<Message> {
    if follow_ups.is_empty() {
        return Vec::new();
    }
    let mut results = Vec::new();
    for call in &reply.tool_calls {
        let answers_call = |message: &Message| message.tool_call_id.as_ref() == Some(&call.id);
        if !follow_ups.iter().any(answers_call) {
            results.push(Message::tool_error(call, "This call was not made."));
        }
    }
    results
}

/// Whether a tool has handed over, or an edit has added calls that are yet to be made.
fn leads_elsewhere(round: &Round<'_>) -> bool {
    round.handoff().is_some() || !round.open_calls().is_empty()
}

/// The end of the chain of middleware.
fn call_model<'a, S: AgentState>(
    mut call: ModelCall<S>,
    ctx: Context,
) -> BoxFuture<'a, NodeResult<ModelOutput<S>>> {
    Box::pin(async move {
        let is_kept = AtomicBool::new(false);
        let keep = |cut_reply| {
            is_kept.store(true, Ordering::Relaxed);
            let mut update = call.update.clone();
            S::add_message(&mut update, cut_reply);
            update
        };
        let reply = call.chat.reply_or_keep(&ctx, "reply", &call.request, keep);
        // An added message may be a signal that has been taken, so it is kept even if no text came.
        let keep_messages = || {
            let is_due = call.has_added_messages && !is_kept.load(Ordering::Relaxed);
            is_due.then(|| call.update.clone())
        };
        let mut reply = ctx.keep_on_cancel(reply, keep_messages).await?;
        // Not every server heeds the choice.
        let calls = &mut reply.message.tool_calls;
        match &call.request.tool_choice {
            ToolChoice::None => calls.clear(),
            ToolChoice::Tool(name) => calls.retain(|call| call.name == *name),
            _ => {}
        }
        history::recycle(std::mem::take(&mut call.request.messages), &ctx);
        Ok(call.answer(reply))
    })
}
