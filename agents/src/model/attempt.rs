//! One attempt at a reply: the body of the step that [`Chat`](super::Chat) records.

use std::sync::Arc;
use std::time::Duration;

use stepgraph::{Context, Error, ErrorKind, NodeResult, Step};

use super::cache::{Cache, fingerprint};
use super::error::{ModelError, ModelErrorKind};
use super::fit::{fit, fit_within};
use super::guards::Guards;
use super::message::{Message, StopReason};
use super::reply::Reply;
use super::request::{Request, ToolChoice};
use super::spent::{self, Prices};
use super::tokens::{ShownSoFar, Stream};
use super::trace;
use super::traits::Model;
use super::usage::Usage;

/// How often a request is halved when the provider says that it is too long.
const MAX_HALVINGS: u32 = 8;

/// The model and the settings of a `Chat`.
#[derive(Clone)]
pub(super) struct Settings {
    pub model: Arc<dyn Model>,
    pub timeout: Duration,
    pub time_limit: Option<Duration>,
    pub attempts: u32,
    pub context_window: u32,
    pub prices: Option<Prices>,
    pub cache: Option<Arc<Cache>>,
}

/// What the caller wants done with a reply.
#[derive(Clone, Copy)]
pub(super) enum Mode<'a> {
    /// It is streamed. If a cancel is to keep its text, that is also collected here.
    Shown(Option<&'a ShownSoFar>),
    Quiet,
    /// It is not streamed, and must pass this check.
    Typed(fn(&str) -> serde_json::Result<()>),
}

/// One attempt of a `Chat`'s step.
///
/// It may call the model several times: with a shorter request, or to correct a typed reply. Every
/// call that is paid for goes into the thread's totals at once, whatever happens next.
pub(super) struct Attempt<'a> {
    settings: &'a Settings,
    ctx: &'a Context,
    step: Step,
    mode: Mode<'a>,
    /// The id of the reply's message.
    id: String,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        ctx: &'a Context,
        step: Step,
        mode: Mode<'a>,
    ) -> Self {
        let key = step.idempotency_key();
        let id = format!("{key}-{}-{}", ctx.attempt(), step.attempt());
        Self {
            settings,
            ctx,
            step,
            mode,
            id,
        }
    }

    pub(super) async fn run(self, request: &Request) -> NodeResult<Reply> {
        check_tool_choice(request)?;
        let trimmed = self.without_own_reply(request);
        let request = trimmed.as_ref().unwrap_or(request);
        let Some(cache) = &self.settings.cache else {
            return self.ask_until_valid(request).await;
        };
        let fingerprint = fingerprint(request, self.settings.context_window);
        // Two types can have one schema and still read different texts.
        let is_valid = |message: &Message| match self.mode {
            Mode::Typed(check) => check(&message.content).is_ok(),
            _ => true,
        };
        if let Some(message) = cache.get(&fingerprint).filter(is_valid) {
            return Ok(self.replay(message, request).await);
        }
        let reply = self.ask_until_valid(request).await?;
        cache.put(fingerprint, reply.message.clone());
        Ok(reply)
    }

    /// A thread that proceeds after a cancel holds the start of this very reply, which the new one
    /// will replace.
    fn without_own_reply(&self, request: &Request) -> Option<Request> {
        let (last, earlier) = request.messages.split_last()?;
        (last.id == self.id).then(|| request.with_messages(earlier.to_vec()))
    }

    async fn replay(&self, mut message: Message, request: &Request) -> Reply {
        let stream = self.stream(request);
        stream.tokens().send(&message.content).await;
        stream.finish(&mut message).await;
        message.usage = Some(Usage::default());
        Reply {
            message,
            usage: Usage::default(),
            cached: true,
        }
    }

    /// Tells the model why a typed reply does not fit, and asks again.
    async fn ask_until_valid(&self, request: &Request) -> NodeResult<Reply> {
        let mut reply = self.ask_until_it_fits(request).await?;
        let Mode::Typed(check) = self.mode else {
            return Ok(reply);
        };
        let mut tries = self.step.attempt();
        while let Err(cause) = check(&reply.message.content) {
            if tries >= self.settings.attempts {
                let misfit = Error::new(ErrorKind::InvalidValue, "the model's reply does not fit");
                return Err(misfit.caused_by(cause).into());
            }
            tries += 1;
            let reason = format!(
                "That does not fit the schema: {cause}. Reply with only the corrected JSON."
            );
            let mut again = request.clone();
            again
                .messages
                .extend([reply.message, Message::user(reason)]);
            let used_before = reply.usage;
            reply = self.ask_until_it_fits(&again).await?;
            reply.usage.include(used_before);
            reply.message.usage = Some(reply.usage);
        }
        Ok(reply)
    }

    /// Repairs and cuts the request with [`fit()`], and halves it if the provider finds it too long.
    async fn ask_until_it_fits(&self, request: &Request) -> NodeResult<Reply> {
        let mut fitted = fit(request, self.settings.context_window);
        let cuts = fitted.cuts();
        if request.refuse_cuts && (cuts.dropped > 0 || !cuts.shortened.is_empty()) {
            let message = "the request does not fit the model's context window";
            return Err(ModelError::new(ModelErrorKind::ContextLength, message).into());
        }
        let max_halvings = if request.refuse_cuts { 0 } else { MAX_HALVINGS };
        let mut halvings = 0;
        loop {
            if !fitted.cuts().is_empty() {
                self.ctx.emit("request_cut", fitted.cuts()).await?;
            }
            let asking = self.ask(fitted.request(), request);
            let model = &*self.settings.model;
            let error = match trace::chat(model, fitted.request(), self.ctx, asking).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let kind = error.downcast_ref().map(ModelError::kind);
            if kind != Some(ModelErrorKind::ContextLength) || halvings == max_halvings {
                return Err(error);
            }
            halvings += 1;
            let refused = fitted.request().estimated_tokens();
            fitted = fit_within(request, refused / 2);
            if fitted.request().estimated_tokens() >= refused {
                return Err(error);
            }
        }
    }

    /// Calls the model once. `whole` is the request before any cut, whose ids the reply must avoid.
    async fn ask(&self, request: &Request, whole: &Request) -> NodeResult<Reply> {
        let Settings {
            model,
            timeout,
            prices,
            ..
        } = self.settings;
        Guards::of(self.ctx).check_model(prices.as_ref(), self.ctx)?;
        let prices = &prices.unwrap_or_default();
        let stream = self.stream(whole);
        let answer = tokio::select! {
            biased;
            answer = model.reply(request, stream.tokens()) => Some(answer),
            () = stream.until_silent_for(*timeout) => None,
        };
        // Readers drop the text of an attempt that has failed, so a cancel must not keep it.
        if let Mode::Shown(Some(so_far)) = self.mode
            && !matches!(answer, Some(Ok(_)))
        {
            so_far.clear();
        }
        let mut reply = match answer {
            Some(Ok(reply)) => reply,
            Some(Err(error)) => {
                if let Some(usage) = error.usage() {
                    spent::record(&self.step, usage, prices)?;
                }
                return Err(error.into());
            }
            None => {
                let message = format!("timed out: the model sent nothing for {timeout:?}");
                return Err(Error::new(ErrorKind::Timeout, message).into());
            }
        };
        spent::record(&self.step, reply.usage, prices)?;
        stream.finish(&mut reply.message).await;
        fill_in_message(&mut reply);
        if request.accept_incomplete {
            return Ok(reply);
        }
        Ok(refuse_incomplete(reply)?)
    }

    fn stream<'b>(&'b self, request: &'b Request) -> Stream<'b> {
        match self.mode {
            Mode::Shown(so_far) => Stream::new(self.ctx, &self.id, request, true, so_far),
            Mode::Quiet | Mode::Typed(_) => Stream::new(self.ctx, &self.id, request, false, None),
        }
    }
}

fn check_tool_choice(request: &Request) -> Result<(), ModelError> {
    let problem = match &request.tool_choice {
        ToolChoice::Required if request.tools.is_empty() => "a tool, but offers none".into(),
        ToolChoice::Tool(name) if request.tools.iter().all(|tool| tool.name != *name) => {
            format!("the tool `{name}`, but does not offer it")
        }
        _ => return Ok(()),
    };
    let message = format!("the request's `tool_choice` demands {problem}");
    Err(ModelError::new(ModelErrorKind::InvalidRequest, message))
}

/// Gives the reply's message its usage, and a stop reason if the model has named none.
fn fill_in_message(reply: &mut Reply) {
    let message = &mut reply.message;
    message.usage = Some(reply.usage);
    let usual_reason = if message.tool_calls.is_empty() {
        StopReason::End
    } else {
        StopReason::ToolCalls
    };
    message.stop_reason.get_or_insert(usual_reason);
}

fn refuse_incomplete(reply: Reply) -> Result<Reply, ModelError> {
    let (kind, message) = match reply.message.stop_reason {
        Some(StopReason::Length) => (
            ModelErrorKind::Length,
            "the reply was cut off at its limit of tokens",
        ),
        Some(StopReason::Filter) => (
            ModelErrorKind::Filter,
            "the provider's content filter stopped the reply",
        ),
        Some(StopReason::Refusal) => (ModelErrorKind::Refusal, "the model declined to answer"),
        _ => return Ok(reply),
    };
    let mut error = ModelError::new(kind, message).with_usage(reply.usage);
    error.reply = Some(Box::new(reply));
    Err(error)
}
