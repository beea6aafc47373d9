//! Model calls as recorded steps, with timeouts, retries and a cache.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use stepgraph::{Context, Error, ErrorKind, Key, Result, Retry, Update};

use super::attempt::{Attempt, Mode, Settings};
use super::cache::Cache;
use super::error::ModelError;
use super::guards::Guards;
use super::message::Message;
use super::reply::Reply;
use super::request::Request;
use super::spent::Prices;
use super::tokens::ShownSoFar;
use super::traits::Model;

/// A server that asks for a longer wait than this is not tried again.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Even a stream that never falls silent is given up after this, unless the timeout is longer.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(3600);

/// For a model that states none. If its window is smaller, its provider's error makes the request shrink.
const DEFAULT_CONTEXT_WINDOW: u32 = 200_000;

/// Calls a model from a node. Each call is a recorded step, so a resumed run never pays twice.
///
/// Every request is first repaired and cut, so that providers accept it and it fits the model's
/// [context window](Self::context_window). What each call costs is added to the thread's
/// [totals](super::Spent). A reply that ended by length, filter or refusal is a
/// [`ModelError`] of that kind, unless the request [accepts it](Request::accept_incomplete()).
///
/// By default a model may be silent for 120 s, and there are three attempts. Only transient
/// failures are retried, after the wait that the server asks for. Clones share the model and the cache.
///
/// ```
/// use stepgraph::{Context, NodeResult};
/// use stepgraph_agents::model::{Chat, Request};
///
/// async fn translate(chat: &Chat, text: &str, ctx: &Context) -> NodeResult<String> {
///     let request = Request::instruct("Translate into German.", text);
///     let reply = chat.reply(ctx, "translate", &request).await?;
///     Ok(reply.message.content)
/// }
/// ```
#[derive(Clone)]
pub struct Chat(Settings);

impl Chat {
    /// Calls `model`.
    pub fn new(model: impl Model) -> Self {
        Self(Settings {
            context_window: model.context_window().unwrap_or(DEFAULT_CONTEXT_WINDOW),
            model: Arc::new(model),
            timeout: Duration::from_secs(120),
            time_limit: None,
            attempts: 3,
            prices: None,
            cache: None,
        })
    }

    /// How long the model may be silent, before its first piece or between two. An attempt as a whole
    /// may take an hour, or this long if that is longer.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout;
        self
    }

    /// How long an attempt may take as a whole, even if the model is never silent.
    #[must_use]
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.0.time_limit = Some(limit);
        self
    }

    /// The most attempts at one call.
    #[must_use]
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.0.attempts = attempts;
        self
    }

    /// The most tokens that a request and its reply can have together. The default is what the model
    /// [states](Model::context_window), or else 200,000.
    #[must_use]
    pub fn context_window(mut self, tokens: u32) -> Self {
        self.0.context_window = tokens;
        self
    }

    /// What the model's tokens cost, for [`Spent::cost`](super::Spent::cost).
    #[must_use]
    pub fn prices(mut self, prices: Prices) -> Self {
        self.0.prices = Some(prices);
        self
    }

    /// Answers a request from memory if it equals one of the last `capacity`, in whatever thread.
    #[must_use]
    pub fn cache(mut self, capacity: usize) -> Self {
        self.0.cache = NonZeroUsize::new(capacity).map(Cache::new).map(Arc::new);
        self
    }

    /// Gets a reply, and streams it under the id of its message: text as token events, and reasoning
    /// and calls as chunk events.
    ///
    /// Each attempt has its own id, so a reader can drop the text of one that failed.
    pub async fn reply(
        &self,
        ctx: &Context,
        key: impl Into<Key>,
        request: &Request,
    ) -> Result<Reply> {
        self.call(ctx, key.into(), request, Mode::Shown(None)).await
    }

    /// As [`reply`](Self::reply), but if the thread is cancelled meanwhile, the text so far is kept.
    ///
    /// `keep` is given that text as a message whose stop reason is `Cancelled`, and returns the
    /// update that is committed with the cancel.
    pub async fn reply_or_keep<U: Update>(
        &self,
        ctx: &Context,
        key: impl Into<Key>,
        request: &Request,
        keep: impl FnOnce(Message) -> U,
    ) -> Result<Reply> {
        let so_far = ShownSoFar::default();
        let call = self.call(ctx, key.into(), request, Mode::Shown(Some(&so_far)));
        ctx.keep_on_cancel(call, || so_far.take_cancelled().map(keep))
            .await
    }

    /// Gets a reply without streaming it, for text that is checked before anyone sees it.
    pub async fn quiet_reply(
        &self,
        ctx: &Context,
        key: impl Into<Key>,
        request: &Request,
    ) -> Result<Reply> {
        self.call(ctx, key.into(), request, Mode::Quiet).await
    }

    /// Gets a reply in the shape of `T`.
    ///
    /// If a reply does not fit, the model is told why and asked again, which counts as an attempt.
    /// If the last does not fit either, that is an error, and nothing is recorded.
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
        let mode = Mode::Typed(|text| serde_json::from_str::<T>(text).map(drop));
        let reply = self.call(ctx, key.into(), &request, mode).await?;
        // A recorded reply was checked against the type as it was then.
        let value = serde_json::from_str(&reply.message.content).map_err(|cause| {
            Error::new(ErrorKind::InvalidValue, "the model's reply does not fit").caused_by(cause)
        })?;
        Ok((value, reply))
    }

    async fn call(
        &self,
        ctx: &Context,
        key: Key,
        request: &Request,
        mode: Mode<'_>,
    ) -> Result<Reply> {
        let guards = Guards::of(ctx);
        let request = &*guards.rewritten(request);
        let mode = match mode {
            Mode::Shown(_) if guards.is_quiet() => Mode::Quiet,
            mode => mode,
        };
        let attempt = |step| Attempt::new(&self.0, ctx, step, mode).run(request);
        let default_limit = self.0.timeout.max(LONGEST_ATTEMPT);
        ctx.step(key, attempt)
            .timeout(self.0.time_limit.unwrap_or(default_limit))
            .retry(self.retry())
            .fails_with::<ModelError>()
            .await
    }

    fn retry(&self) -> Retry {
        let is_worth_retrying = |error: &Error| match error.downcast_ref::<ModelError>() {
            Some(error) => {
                error.is_transient() && error.retry_after().is_none_or(|wait| wait <= LONGEST_WAIT)
            }
            None => error.kind() == ErrorKind::Timeout,
        };
        Retry::attempts(self.0.attempts)
            .when(is_worth_retrying)
            .wait_from(|error| error.downcast_ref::<ModelError>()?.retry_after())
    }
}

impl std::fmt::Debug for Chat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Chat")
            .field("timeout", &self.0.timeout)
            .finish_non_exhaustive()
    }
}
