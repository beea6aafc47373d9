//! Model calls as recorded steps, with timeouts, retries and a cache.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;
use sha2::{Digest, Sha256};
use stepgraph::{Context, Error, ErrorKind, Key, NodeResult, Result, Retry, Step};

use super::spent::Prices;
use super::{Message, Model, ModelError, Reply, Request, Tokens, Usage};

/// A server that asks for a longer wait than this is not tried again.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Calls a model from a node. Each call is a recorded step, so a resumed run never pays twice.
///
/// By default an attempt may take 120 s, and there are three. Only failures that may pass are
/// retried, after the wait that the server asks for. Clones share the model and the cache.
#[derive(Clone)]
pub struct Chat {
    model: Arc<dyn Model>,
    timeout: Duration,
    attempts: u32,
    prices: Prices,
    cache: Option<Arc<Cache>>,
}

type Cache = Mutex<LruCache<[u8; 32], Message>>;

impl Chat {
    /// Calls `model`.
    pub fn new(model: impl Model) -> Self {
        Self {
            model: Arc::new(model),
            timeout: Duration::from_secs(120),
            attempts: 3,
            prices: Prices::default(),
            cache: None,
        }
    }

    /// The limit for each attempt.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most attempts at one call.
    #[must_use]
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// What the model's tokens cost, for [`Spent::cost`](super::Spent::cost).
    #[must_use]
    pub fn prices(self, prices: Prices) -> Self {
        Self { prices, ..self }
    }

    /// Answers a request from memory if it equals one of the last `capacity`, in whatever thread.
    #[must_use]
    pub fn cache(self, capacity: usize) -> Self {
        Self {
            cache: NonZeroUsize::new(capacity)
                .map(|capacity| Arc::new(LruCache::new(capacity).into())),
            ..self
        }
    }

    /// Gets a reply, and streams its text as token events under the id of its message.
    ///
    /// Each attempt has its own id, so a reader can drop the text of one that failed.
    pub async fn reply(
        &self,
        ctx: &Context,
        key: impl Into<Key>,
        request: &Request,
    ) -> Result<Reply> {
        self.call(ctx, key.into(), request, true, |_| Ok(())).await
    }

    /// Gets a reply without streaming it, for text that is checked before anyone sees it.
    pub async fn quiet_reply(
        &self,
        ctx: &Context,
        key: impl Into<Key>,
        request: &Request,
    ) -> Result<Reply> {
        self.call(ctx, key.into(), request, false, |_| Ok(())).await
    }

    /// Gets a reply in the shape of `T`. One that does not fit is an error, and is not recorded.
    pub async fn typed<T: JsonSchema + DeserializeOwned>(
        &self,
        ctx: &Context,
        key: impl Into<Key>,
        request: Request,
    ) -> Result<(T, Reply)> {
        let request = Request {
            schema: Some(super::schema::<T>()),
            ..request
        };
        let parse = |message: &Message| {
            let misfit = |cause| {
                Error::new(ErrorKind::InvalidValue, "the model's reply does not fit")
                    .caused_by(cause)
            };
            serde_json::from_str::<T>(&message.content).map_err(misfit)
        };
        let reply = self
            .call(ctx, key.into(), &request, false, |message| {
                parse(message).map(drop)
            })
            .await?;
        Ok((parse(&reply.message)?, reply))
    }

    async fn call(
        &self,
        ctx: &Context,
        key: Key,
        request: &Request,
        stream: bool,
        check: impl Fn(&Message) -> Result<()> + Sync,
    ) -> Result<Reply> {
        let (check, cache) = (
            &check,
            self.cache
                .as_ref()
                .map(|cache| (cache, fingerprint(request))),
        );
        let attempt = |step: Step| async move {
            let id = format!(
                "{}-{}-{}",
                step.idempotency_key(),
                ctx.attempt(),
                step.attempt()
            );
            let tokens = Tokens(stream.then_some((ctx, id.as_str())));
            let mut reply = match cache.and_then(|(cache, key)| cache.lock().get(&key).cloned()) {
                Some(message) => {
                    tokens.send(&message.content).await;
                    Reply {
                        message,
                        usage: Usage::default(),
                        cached: true,
                    }
                }
                None => {
                    let reply = self.model.reply(request, tokens).await?;
                    super::spent::record(&step, reply.usage, &self.prices)?;
                    reply
                }
            };
            check(&reply.message)?;
            cache.inspect(|(cache, key)| drop(cache.lock().put(*key, reply.message.clone())));
            reply.message.id = id;
            NodeResult::Ok(reply)
        };
        ctx.step(key, attempt)
            .timeout(self.timeout)
            .retry(self.retry())
            .await
    }

    fn retry(&self) -> Retry {
        let may_pass = |error: &Error| match error.downcast_ref::<ModelError>() {
            Some(error) => {
                error.is_transient() && error.retry_after().is_none_or(|wait| wait <= LONGEST_WAIT)
            }
            None => error.kind() == ErrorKind::Timeout,
        };
        Retry::attempts(self.attempts)
            .when(may_pass)
            .wait_from(|error| error.downcast_ref::<ModelError>()?.retry_after())
    }
}

/// Leaves out the messages' ids, which the model never sees.
fn fingerprint(request: &Request) -> [u8; 32] {
    let Request {
        messages,
        tools,
        schema,
        max_tokens,
        temperature,
        ..
    } = request;
    let messages: Vec<_> = messages
        .iter()
        .map(|m| (m.role, &m.content, &m.tool_calls, &m.tool_call_id))
        .collect();
    Sha256::digest(json!([messages, tools, schema, max_tokens, temperature]).to_string()).into()
}

impl std::fmt::Debug for Chat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Chat")
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
