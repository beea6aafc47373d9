//! Carries a client's trace from its request to the run, which may begin later and on another replica.

use std::collections::HashMap;

use axum::http::HeaderMap;
use tracing::{Span, info_span};

const HEADER_NAMES: [&str; 2] = ["traceparent", "tracestate"];
/// What the W3C asks services to pass on. Longer values are dropped, since these are stored.
const MAX_HEADER_BYTES: usize = 512;

/// The headers of W3C Trace Context that a request had, by name.
pub(crate) type TraceHeaders = HashMap<String, String>;

pub(crate) fn headers_of(request: &HeaderMap) -> TraceHeaders {
    let header = |name: &str| {
        let value = request.get(name)?.to_str().ok()?;
        (value.len() <= MAX_HEADER_BYTES).then(|| (name.to_owned(), value.to_owned()))
    };
    HEADER_NAMES.into_iter().filter_map(header).collect()
}

/// The span of a worker's try at a run. With the feature `otel`, its parent is the client's span.
/// Without a valid one it begins a trace, and never joins that of the run which dispatched it.
#[cfg_attr(not(feature = "otel"), expect(unused_variables))]
pub(crate) fn run_span(run: &str, client: &TraceHeaders) -> Span {
    #[cfg(feature = "otel")]
    let _parent = opentelemetry::global::get_text_map_propagator(|propagator| {
        propagator.extract_with_context(&opentelemetry::Context::new(), client)
    })
    .attach();
    info_span!("request", otel.kind = "server", run)
}
