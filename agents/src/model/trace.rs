//! The spans of agents, models and tools, by OpenTelemetry's conventions for generative AI.
//!
//! They hold names, settings and counts. They hold no messages, arguments or results, nor an error's
//! text, which may quote those. Fields are computed only if a subscriber listens.

use std::sync::OnceLock;

use stepgraph::{Context, Error, NodeResult};
use tracing::field::{Empty, debug};
use tracing::{Instrument, Span, info_span};

use super::call::ToolCall;
use super::error::ModelError;
use super::message::StopReason;
use super::reply::Reply;
use super::request::Request;
use super::traits::Model;
use super::usage::Usage;

/// The span of an agent's graph. The runtime sets its status.
pub(crate) fn agent_span(name: &str, thread: &str) -> Span {
    info_span!(
        "invoke_agent",
        otel.name = format!("invoke_agent {name}"),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = name,
        gen_ai.conversation.id = conversation(thread),
        otel.status_code = Empty,
        "error.type" = Empty,
    )
}

/// Puts one call of a model in a span.
pub(super) async fn chat(
    model: &dyn Model,
    request: &Request,
    ctx: &Context,
    call: impl Future<Output = NodeResult<Reply>>,
) -> NodeResult<Reply> {
    let span = info_span!(
        "chat",
        otel.name = model.model_name().map(|name| format!("chat {name}")),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = model.provider_name().unwrap_or("custom"),
        gen_ai.request.model = model.model_name(),
        gen_ai.request.max_tokens = request.max_tokens.map(i64::from),
        gen_ai.request.temperature = request.temperature,
        "gen_ai.output.type" = request.schema.as_ref().map(|_| "json"),
        gen_ai.conversation.id = conversation(ctx.thread()),
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        gen_ai.usage.reasoning.output_tokens = Empty,
        otel.status_code = Empty,
        "error.type" = Empty,
    );
    let result = call.instrument(span.clone()).await;
    if !span.is_disabled() {
        record_result(&span, &result);
    }
    result
}

fn record_result(span: &Span, result: &NodeResult<Reply>) {
    match result {
        Ok(reply) => {
            record_usage(span, reply.usage);
            record_stop_reason(span, reply);
        }
        Err(error) => {
            if let Some(error) = error.downcast_ref::<ModelError>() {
                record_failure(span, debug(error.kind()));
                if let Some(usage) = error.usage() {
                    record_usage(span, usage);
                }
                if let Some(reply) = error.partial_reply() {
                    record_stop_reason(span, reply);
                }
            } else if let Some(error) = error.downcast_ref::<Error>() {
                record_failure(span, debug(error.kind()));
            } else {
                record_failure(span, "_OTHER");
            }
        }
    }
}

fn record_usage(span: &Span, usage: Usage) {
    // OpenTelemetry has no unsigned numbers, and would get a `u64` as text.
    let signed = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
    span.record("gen_ai.usage.input_tokens", signed(usage.input));
    span.record("gen_ai.usage.output_tokens", signed(usage.output));
    for (field, count) in [
        ("gen_ai.usage.cache_read.input_tokens", usage.cached),
        (
            "gen_ai.usage.cache_creation.input_tokens",
            usage.cache_written,
        ),
        ("gen_ai.usage.reasoning.output_tokens", usage.reasoning),
    ] {
        if count > 0 {
            span.record(field, signed(count));
        }
    }
}

fn record_stop_reason(span: &Span, reply: &Reply) {
    const FIELD: &str = "gen_ai.response.finish_reasons";

    let reason = match reply.message.stop_reason {
        Some(StopReason::End) => "stop",
        Some(StopReason::ToolCalls) => "tool_call",
        Some(StopReason::Length) => "length",
        Some(StopReason::Filter) => "content_filter",
        Some(StopReason::Refusal) => "refusal",
        Some(StopReason::Cancelled) | None => return,
    };
    // The conventions want a list, which a field of `tracing` cannot be.
    #[cfg(feature = "otel")]
    if span.in_scope(|| otel::set_list(FIELD, reason)) {
        return;
    }
    span.record(FIELD, debug([reason]));
}

/// The span of one call of a tool. It begins only if the tool's body runs, so a recorded result makes
/// none, and it outlasts the body, so that it can tell of a timeout.
#[derive(Default)]
pub(crate) struct ToolSpan(OnceLock<Span>);

impl ToolSpan {
    pub(crate) fn begin(&self, call: &ToolCall, ctx: &Context) -> Span {
        let span = self.0.get_or_init(|| {
            info_span!(
                "execute_tool",
                otel.name = format!("execute_tool {}", call.name),
                gen_ai.operation.name = "execute_tool",
                gen_ai.tool.name = call.name.as_str(),
                gen_ai.tool.call.id = call.id.as_str(),
                "gen_ai.tool.type" = "function",
                gen_ai.conversation.id = conversation(ctx.thread()),
                otel.status_code = Empty,
                "error.type" = Empty,
            )
        });
        span.clone()
    }

    /// The tool has failed, or run out of time.
    pub(crate) fn fail(&self, error: &Error) {
        if let Some(span) = self.0.get() {
            record_failure(span, debug(error.kind()));
        }
    }

    /// The tool has returned a result that is marked as an error.
    pub(crate) fn fail_by_result(&self) {
        if let Some(span) = self.0.get() {
            record_failure(span, "tool_error");
        }
    }
}

impl Drop for ToolSpan {
    fn drop(&mut self) {
        if let Some(span) = self.0.get()
            && std::thread::panicking()
        {
            record_failure(span, "panic");
        }
    }
}

fn record_failure(span: &Span, kind: impl tracing::Value) {
    span.record("otel.status_code", "error");
    span.record("error.type", kind);
}

fn conversation(thread: &str) -> Option<&str> {
    (!thread.is_empty()).then_some(thread)
}

/// The headers that continue the current trace in another service.
#[cfg(any(feature = "mcp", feature = "providers"))]
pub(crate) const HEADER_NAMES: [&str; 2] = ["traceparent", "tracestate"];

/// Those of [`HEADER_NAMES`] that have a value now. Baggage is left out, since it is the
/// application's own data and these go to third parties.
#[cfg(any(feature = "mcp", feature = "providers"))]
pub(crate) fn headers() -> Vec<(&'static str, String)> {
    #[cfg(feature = "otel")]
    let fields = {
        let mut fields = std::collections::HashMap::new();
        opentelemetry::global::get_text_map_propagator(|each| each.inject(&mut fields));
        fields
    };
    #[cfg(not(feature = "otel"))]
    let fields = std::collections::HashMap::<String, String>::new();

    let header = |name| Some((name, fields.get(name)?.clone()));
    let headers = HEADER_NAMES.into_iter().filter_map(header);
    headers.filter(|(_, value)| !value.is_empty()).collect()
}

#[cfg(feature = "otel")]
mod otel {
    use opentelemetry::{Array, KeyValue, Value};

    /// Sets an attribute of OpenTelemetry's current span. It returns false if none is recording.
    pub(super) fn set_list(key: &'static str, item: &'static str) -> bool {
        opentelemetry::trace::get_active_span(|span| {
            let list = Value::Array(Array::String(vec![item.into()]));
            span.set_attribute(KeyValue::new(key, list));
            span.is_recording()
        })
    }
}
