//! A model for tests.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Message, Model, ModelError, Reply, Request, Tokens, Usage};

/// A model that says what it is told to, and remembers what it was asked. Clones act as one.
///
/// It streams word by word, and counts words as tokens.
#[derive(Clone)]
pub struct Scripted {
    script: Arc<Script>,
    requests: Arc<Mutex<Vec<Request>>>,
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

    /// The requests so far.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }
}

#[async_trait]
impl Model for Scripted {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        self.requests.lock().push(request.clone());
        let message = (self.script)(request)?;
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
