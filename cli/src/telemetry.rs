//! The server's logs on standard error and, with the feature `otel`, its traces over OTLP.

use anyhow::Result;
use tracing_subscriber::filter::{FilterExt, LevelFilter, Targets, filter_fn};
use tracing_subscriber::prelude::*;

/// How each line of the log is written.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum LogFormat {
    /// For people
    Text,
    /// One object a line, with the ids of its run and thread
    Json,
}

/// Keeps the export of traces running. Dropping it sends the traces that are still queued, so it
/// must live until the server has stopped.
pub(crate) struct Telemetry {
    #[cfg(feature = "otel")]
    _exporter: Option<otlp::Exporter>,
}

/// Installs the process's `tracing` subscriber. It can be called only once.
pub(crate) fn start(format: LogFormat) -> Result<Telemetry> {
    let logs = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let logs = match format {
        LogFormat::Text => logs.with_filter(log_filter()?).boxed(),
        LogFormat::Json => {
            // The spans hold the ids, so they are kept whatever level is logged.
            let our_spans =
                filter_fn(|site| site.is_span() && site.target().starts_with("stepgraph"));
            let logs = logs.json().flatten_event(true).with_current_span(false);
            logs.with_filter(log_filter()?.or(our_spans)).boxed()
        }
    };
    let subscriber = tracing_subscriber::registry().with(logs);

    #[cfg(feature = "otel")]
    let exporter = otlp::Exporter::from_env()?;
    #[cfg(feature = "otel")]
    let subscriber = subscriber.with(exporter.as_ref().map(|exporter| {
        let only_stepgraph = Targets::new().with_target("stepgraph", LevelFilter::INFO);
        tracing_opentelemetry::layer()
            .with_tracer(exporter.tracer())
            .with_filter(only_stepgraph)
    }));

    subscriber.try_init()?;
    Ok(Telemetry {
        #[cfg(feature = "otel")]
        _exporter: exporter,
    })
}

/// `RUST_LOG` chooses what is logged. Without it, warnings and errors are.
fn log_filter() -> Result<Targets> {
    match std::env::var("RUST_LOG") {
        Ok(text) => Ok(text.parse()?),
        Err(_) => Ok(Targets::new().with_default(LevelFilter::WARN)),
    }
}

#[cfg(feature = "otel")]
mod otlp {
    use anyhow::Result;
    use opentelemetry::trace::TracerProvider;
    use opentelemetry_otlp::SpanExporter;
    use opentelemetry_sdk::Resource;
    use opentelemetry_sdk::propagation::TraceContextPropagator;
    use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
    use tokio::task::block_in_place;

    use crate::output;

    /// OpenTelemetry's standard variables for where to send traces.
    const ENDPOINT_VARIABLES: [&str; 2] = [
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    ];

    /// Sends spans in batches from a thread of its own, and sends the last batch when it is dropped.
    pub(super) struct Exporter {
        provider: SdkTracerProvider,
    }

    impl Exporter {
        /// Returns `None` if no variable names an endpoint, so that nothing is sent by default, or if
        /// `OTEL_SDK_DISABLED` is true.
        pub(super) fn from_env() -> Result<Option<Self>> {
            let has_endpoint = ENDPOINT_VARIABLES
                .iter()
                .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
            let is_disabled = std::env::var("OTEL_SDK_DISABLED")
                .is_ok_and(|value| value.trim().eq_ignore_ascii_case("true"));
            if !has_endpoint || is_disabled {
                return Ok(None);
            }
            // The exporter has a blocking HTTP client, which cannot be built on an async thread.
            let exporter = block_in_place(|| SpanExporter::builder().with_http().build())?;
            let provider = SdkTracerProvider::builder()
                .with_batch_exporter(exporter)
                .with_resource(resource())
                .build();
            opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());
            Ok(Some(Self { provider }))
        }

        pub(super) fn tracer(&self) -> SdkTracer {
            self.provider.tracer("stepgraph")
        }
    }

    /// The service is named `stepgraph`, unless `OTEL_SERVICE_NAME` or `OTEL_RESOURCE_ATTRIBUTES` names it.
    fn resource() -> Resource {
        let detected = Resource::builder().build();
        let name = detected.get(&"service.name".into());
        if name.is_some_and(|name| !name.as_str().starts_with("unknown_service")) {
            return detected;
        }
        Resource::builder().with_service_name("stepgraph").build()
    }

    impl Drop for Exporter {
        fn drop(&mut self) {
            if let Err(error) = block_in_place(|| self.provider.shutdown()) {
                output::print_note(format_args!("the last traces were not sent: {error}"));
            }
        }
    }
}
