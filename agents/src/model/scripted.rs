//! A model for tests.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Message, Model, ModelError, Reply, Request, Tokens, Usage};

/// The oldest requests are forgotten once those that are kept take about this many bytes.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// A model that says what it is told to, and remembers what it was asked. Clones act as one.
///
/// It streams word by word, and counts words as tokens.
///
/// ```
/// use stepgraph_agents::model::{Chat, Message, Scripted, ToolCall};
///
/// let call = ToolCall::new("weather", serde_json::json!({ "city": "Oslo" }));
/// let model = Scripted::new([Message::assistant("").calling(call), Message::assistant("It rains.")]);
/// let chat = Chat::new(model.clone());
/// assert_eq!(model.calls(), 0);
/// ```
#[derive(Clone)]
pub struct Scripted {
    script: Arc<Script>,
    requests: Arc<Mutex<Requests>>,
}

/// The latest requests, each with its size.
#[derive(Default)]
struct Requests {
    kept: VecDeque<(Request, usize)>,
    bytes: usize,
    count: usize,
}

impl Requests {
    fn add(&mut self, request: &Request) {
        self.count += 1;
        let size = size_in_memory(request);
        while self.bytes + size > MAX_KEPT_BYTES
            && let Some((_, oldest)) = self.kept.pop_front()
        {
            self.bytes -= oldest;
        }
        self.bytes += size;
        self.kept.push_back((request.clone(), size));
    }
}

/// A guess at what a copy of the request takes.
fn size_in_memory(request: &Request) -> usize {
    // An object of JSON allocates room for several fields at once.
    const JSON_OBJECT: usize = 600;
    let objects = request
        .messages
        .iter()
        .map(|message| message.tool_calls.len());
    size_of::<Request>()
        + request.messages.len() * size_of::<Message>()
        + (objects.sum::<usize>() + request.tools.len()) * JSON_OBJECT
        + request.estimated_tokens() * 4
}

type Script = dyn Fn(&Request) -> Result<Message, ModelError> + Send + Sync;

impl Scripted {
    /// Gives these replies in order, and then fails.
    pub fn new(replies: impl IntoIterator<Item = Message>) -> Self {
        let replies = Mutex::new(replies.into_iter().collect::<VecDeque<_>>());
        Self::from_fn(move |_| {
            replies
                .lock()
                .pop_front()
                .ok_or_else(|| ModelError::permanent("the script has ended"))
        })
    }

    /// Replies with whatever `script` makes of each request.
    pub fn from_fn(
        script: impl Fn(&Request) -> Result<Message, ModelError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            script: Arc::new(script),
            requests: Arc::default(),
        }
    }

    /// The requests so far. The oldest are forgotten once all take 32 MiB.
    pub fn requests(&self) -> Vec<Request> {
        let kept = &self.requests.lock().kept;
        kept.iter().map(|(request, _)| request.clone()).collect()
    }

    /// How many requests there have been, the forgotten ones included.
    pub fn calls(&self) -> usize {
        self.requests.lock().count
    }
}

#[async_trait]
impl Model for Scripted {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        self.requests.lock().add(request);
        let message = (self.script)(request)?;
        for reasoning in message.reasoning() {
            tokens.send_reasoning(&reasoning.text).await;
        }
        for word in message.content.split_inclusive(' ') {
            tokens.send(word).await;
        }
        let words = |message: &Message| message.content.split_whitespace().count() as u64;
        let usage = Usage::new(request.messages.iter().map(words).sum(), words(&message));
        Ok(Reply::new(message, usage))
    }
}

impl std::fmt::Debug for Scripted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scripted").finish_non_exhaustive()
    }
}
