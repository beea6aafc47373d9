//! Where a model sends its reply while it is being written.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use stepgraph::Context;

use super::call::{new_id, parse_args};
use super::fit::is_legal_id;
use super::message::{Message, Role, StopReason};
use super::request::Request;

/// Takes a reply piece by piece. The default drops it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tokens<'a>(Option<&'a Stream<'a>>);

impl Tokens<'_> {
    /// Passes on the next piece of text.
    pub async fn send(&self, text: &str) {
        let Some(stream) = self.shown() else {
            return;
        };
        if text.is_empty() {
            return;
        }
        stream.state.lock().has_sent_text = true;
        stream.deliver(stream.ctx.token(stream.id, text)).await;
        if let Some(so_far) = stream.so_far {
            so_far.push(text);
        }
    }

    /// Passes on the next piece of reasoning.
    pub async fn send_reasoning(&self, text: &str) {
        let Some(stream) = self.shown() else {
            return;
        };
        if text.is_empty() {
            return;
        }
        stream.state.lock().has_sent_reasoning = true;
        let chunk = || json!({ "additional_kwargs": { "reasoning_content": text } });
        stream.deliver(stream.ctx.chunk(stream.id, chunk)).await;
    }

    /// Passes on the next piece of the JSON text of a call's arguments.
    ///
    /// `index` is the call's position in the reply's `tool_calls`. Its `id` and `name` are read
    /// from its first piece only, and may be empty in the others.
    pub async fn send_call(&self, index: usize, id: &str, name: &str, args: &str) {
        let Some(stream) = self.shown() else {
            return;
        };
        let is_first = !stream.state.lock().call_ids.contains_key(&index);
        let id = is_first.then(|| stream.id_for_call(index, id));
        let chunk = || call_chunk(index, id.as_deref(), is_first.then_some(name), args);
        stream.deliver(stream.ctx.chunk(stream.id, chunk)).await;
    }

    /// Says that the server has sent something else, such as a ping, and so has not fallen silent.
    pub fn keep_alive(&self) {
        if let Some(stream) = self.0 {
            stream.state.lock().last_heard = stream.ctx.now();
        }
    }

    /// Notes a sign of life, and returns the stream if its pieces become events.
    fn shown(&self) -> Option<&Stream<'_>> {
        self.keep_alive();
        self.0.filter(|stream| stream.is_shown)
    }
}

/// Makes an object of arguments that are missing, or are still JSON text.
fn normalize_args(args: &mut Json) {
    if args.is_null() {
        *args = json!({});
    } else if let Some(object @ Json::Object(_)) = args.as_str().map(parse_args) {
        *args = object;
    }
}

/// The fields of LangChain's `AIMessageChunk` for a piece of a call.
fn call_chunk(index: usize, id: Option<&str>, name: Option<&str>, args: &str) -> Json {
    let piece =
        json!({ "type": "tool_call_chunk", "index": index, "id": id, "name": name, "args": args });
    json!({ "tool_call_chunks": [piece] })
}

/// The part of a reply that a reader has been shown. It outlives the attempt, so that a cancel can keep it.
#[derive(Debug, Default)]
pub(super) struct ShownSoFar(Mutex<PartialReply>);

#[derive(Debug, Default)]
struct PartialReply {
    message_id: String,
    text: String,
}

impl ShownSoFar {
    /// The reply as a cancel leaves it, unless it has no text yet.
    pub(super) fn take_cancelled(&self) -> Option<Message> {
        let PartialReply { message_id, text } = std::mem::take(&mut *self.0.lock());
        if text.trim().is_empty() {
            return None;
        }
        let message = Message::from_id(message_id, Role::Assistant, text);
        Some(message.with_stop_reason(StopReason::Cancelled))
    }

    pub(super) fn clear(&self) {
        self.0.lock().text.clear();
    }

    fn begin(&self, message_id: &str) {
        *self.0.lock() = PartialReply {
            message_id: message_id.into(),
            text: String::new(),
        };
    }

    fn push(&self, text: &str) {
        self.0.lock().text.push_str(text);
    }
}

/// What stands behind [`Tokens`] during one call of a model.
///
/// It turns pieces into events, notices silence, and gives each call an id that the conversation does
/// not have yet. A call keeps the id under which its first piece went out.
#[derive(Debug)]
pub(super) struct Stream<'a> {
    ctx: &'a Context,
    /// The id of the reply's message.
    id: &'a str,
    request: &'a Request,
    is_shown: bool,
    so_far: Option<&'a ShownSoFar>,
    state: Mutex<StreamState>,
}

#[derive(Debug)]
struct StreamState {
    last_heard: SystemTime,
    /// A reader that is behind holds the model up, which is not the model's silence.
    is_waiting_for_reader: bool,
    has_sent_text: bool,
    has_sent_reasoning: bool,
    /// By their positions, the ids that the reply's calls have been given.
    call_ids: BTreeMap<usize, String>,
    taken_ids: HashSet<String>,
}

impl<'a> Stream<'a> {
    pub(super) fn new(
        ctx: &'a Context,
        id: &'a str,
        request: &'a Request,
        is_shown: bool,
        so_far: Option<&'a ShownSoFar>,
    ) -> Self {
        if let Some(so_far) = so_far {
            so_far.begin(id);
        }
        let state = StreamState {
            last_heard: ctx.now(),
            is_waiting_for_reader: false,
            has_sent_text: false,
            has_sent_reasoning: false,
            call_ids: BTreeMap::new(),
            taken_ids: HashSet::new(),
        };
        Self {
            ctx,
            id,
            request,
            is_shown,
            so_far,
            state: Mutex::new(state),
        }
    }

    pub(super) fn tokens(&self) -> Tokens<'_> {
        Tokens(Some(self))
    }

    /// Returns once the model has sent nothing for `limit`.
    pub(super) async fn until_silent_for(&self, limit: Duration) {
        loop {
            let now = self.ctx.now();
            let since = match &*self.state.lock() {
                state if state.is_waiting_for_reader => now,
                state => state.last_heard,
            };
            match since.checked_add(limit) {
                Some(deadline) if deadline <= now => return,
                Some(deadline) => self.ctx.clock().sleep_until(deadline).await,
                None => std::future::pending().await,
            }
        }
    }

    /// Gives the finished message and its calls their ids, and sends what the model has not streamed.
    pub(super) async fn finish(&self, message: &mut Message) {
        message.id = self.id.into();
        let tokens = self.tokens();
        if !self.state.lock().has_sent_reasoning {
            for reasoning in message.reasoning() {
                tokens.send_reasoning(&reasoning.text).await;
            }
        }
        // A client that gets any piece of a message takes the pieces for all of it.
        let is_text_missing = {
            let state = self.state.lock();
            !state.has_sent_text && (state.has_sent_reasoning || !message.tool_calls.is_empty())
        };
        if is_text_missing {
            tokens.send(&message.content).await;
        }
        for (index, call) in message.tool_calls.iter_mut().enumerate() {
            normalize_args(&mut call.args);
            if let Some(id) = self.state.lock().call_ids.get(&index) {
                call.id.clone_from(id);
                continue;
            }
            call.id = self.id_for_call(index, &call.id);
            if self.is_shown {
                let args = || {
                    call.invalid_args()
                        .map_or_else(|| call.args.to_string(), String::from)
                };
                let chunk = || call_chunk(index, Some(&call.id), Some(&call.name), &args());
                self.ctx.chunk(self.id, chunk).await;
            }
        }
    }

    async fn deliver(&self, event: impl Future<Output = ()>) {
        self.state.lock().is_waiting_for_reader = true;
        event.await;
        let mut state = self.state.lock();
        state.is_waiting_for_reader = false;
        state.last_heard = self.ctx.now();
    }

    fn id_for_call(&self, index: usize, proposed: &str) -> String {
        let mut earlier = self
            .request
            .messages
            .iter()
            .flat_map(|message| &message.tool_calls);
        let mut state = self.state.lock();
        let is_usable = is_legal_id(proposed)
            && !earlier.any(|call| call.id == proposed)
            && state.taken_ids.insert(proposed.into());
        let id = if is_usable { proposed.into() } else { new_id() };
        state.call_ids.insert(index, id.clone());
        id
    }
}
