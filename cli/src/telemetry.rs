//! Logs on standard error and, with the feature `otel`, traces over OTLP.

use anyhow::Result;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// Sends what is left when it is dropped.
pub(crate) struct Telemetry {
    #[cfg(feature = "otel")]
    provider: Option<opentelemetry_sdk::trace::SdkTracerProvider>,
}

/// `RUST_LOG` chooses what is logged; warnings by default.
pub(crate) fn start() -> Result<Telemetry> {
    let wanted = std::env::var("RUST_LOG")
        .ok()
        .map(|text| text.parse::<Targets>())
        .transpose()?;
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let layers = tracing_subscriber::registry()
        .with(log.with_filter(wanted.unwrap_or(Targets::new().with_default(LevelFilter::WARN))));
    #[cfg(feature = "otel")]
    {
        use opentelemetry::trace::TracerProvider;
        let provider = provider()?;
        let ours = Targets::new().with_target("stepgraph", LevelFilter::INFO);
        let traces = provider.as_ref().map(|provider| {
            tracing_opentelemetry::layer()
                .with_tracer(provider.tracer("stepgraph"))
                .with_filter(ours)
        });
        layers.with(traces).try_init()?;
        Ok(Telemetry { provider })
    }
    #[cfg(not(feature = "otel"))]
    Ok(layers.try_init().map(|()| Telemetry {})?)
}

/// Nothing is sent unless the standard variables say where to.
#[cfg(feature = "otel")]
fn provider() -> Result<Option<opentelemetry_sdk::trace::SdkTracerProvider>> {
    let names = [
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    ];
    if names.iter().all(|name| std::env::var_os(name).is_none()) {
        return Ok(None);
    }
    // Its HTTP client blocks, and cannot be made on an async thread.
    let exporter = tokio::task::block_in_place(|| {
        opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .build()
    })?;
    Ok(Some(
        opentelemetry_sdk::trace::SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .build(),
    ))
}

#[cfg(feature = "otel")]
impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self
            .provider
            .take()
            .map(|provider| tokio::task::block_in_place(|| provider.shutdown()))
        {
            crate::output::note(format_args!("the last traces were not sent: {error}"));
        }
    }
}
