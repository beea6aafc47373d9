//! What `/metrics` shows.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use serde_json::Value as Json;

use crate::objects::RunStatus;

type Labels = Vec<(String, String)>;

const MAX_LABEL_CHARS: usize = 64;

/// The events of one name that a server counts.
pub(crate) struct CountedEvent {
    pub name: String,
    /// The fields of their data that become labels.
    pub fields: Vec<String>,
}

/// One server's counters and gauges. The registry shares each of them, and writes them as text.
pub(crate) struct Metrics {
    registry: Registry,
    runs: Family<Labels, Counter>,
    run_seconds: Family<Labels, Histogram>,
    checkpoints: Family<Labels, Counter>,
    requests: Family<Labels, Counter>,
    events: Vec<(CountedEvent, Family<Labels, Counter>)>,
    pub running: Gauge,
    pub open: Gauge,
    pub streams: Gauge,
}

fn labels<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Labels {
    let mut labels = Labels::new();
    for (name, value) in pairs {
        labels.push((name.into(), plain_label(value)));
    }
    labels
}

/// The encoder escapes nothing in a label's value, so only plain words may pass.
fn plain_label(value: &str) -> String {
    let mut plain = String::new();
    for letter in value.chars().take(MAX_LABEL_CHARS) {
        let is_plain = letter.is_alphanumeric() || letter == '-';
        plain.push(if is_plain { letter } else { '_' });
    }
    plain
}

/// Adds a new metric to the registry, and returns the handle by which it is changed.
fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// Its buckets reach from a millisecond to over an hour.
fn duration_histogram() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 4.0, 12))
}

impl Metrics {
    pub(crate) fn new(counted: Vec<CountedEvent>) -> Self {
        let mut registry = Registry::with_prefix("stepgraph");
        let mut events = Vec::new();
        for event in counted {
            let counter = register(&mut registry, &event.name, "Events that nodes emitted");
            events.push((event, counter));
        }
        let runs = register(&mut registry, "runs", "Runs that ended here");
        let run_seconds: Family<Labels, Histogram> =
            Family::new_with_constructor(duration_histogram);
        registry.register(
            "run_seconds",
            "How long runs took once begun",
            run_seconds.clone(),
        );
        Self {
            events,
            runs,
            run_seconds,
            checkpoints: register(
                &mut registry,
                "checkpoints",
                "Supersteps and inputs committed",
            ),
            requests: register(&mut registry, "http_requests", "Requests answered"),
            running: register(&mut registry, "runs_running", "Runs under way here"),
            open: register(
                &mut registry,
                "runs_open",
                "Runs that are pending or running, on all replicas",
            ),
            streams: register(&mut registry, "streams_open", "Clients that follow a run"),
            registry,
        }
    }

    pub(crate) fn count_ended_run(&self, graph: &str, status: RunStatus, took: Duration) {
        let status = format!("{status:?}").to_lowercase();
        let by_status = labels([("graph", graph), ("status", status.as_str())]);
        self.runs.get_or_create(&by_status).inc();
        let by_graph = labels([("graph", graph)]);
        self.run_seconds
            .get_or_create(&by_graph)
            .observe(took.as_secs_f64());
    }

    pub(crate) fn count_checkpoint(&self, graph: &str) {
        let by_graph = labels([("graph", graph)]);
        self.checkpoints.get_or_create(&by_graph).inc();
    }

    pub(crate) fn count_request(&self, status: &str) {
        let by_status = labels([("status", status)]);
        self.requests.get_or_create(&by_status).inc();
    }

    /// Does nothing unless the server counts the events of this name.
    pub(crate) fn count_event(&self, graph: &str, name: &str, data: &Json) {
        for (event, counter) in &self.events {
            if event.name != name {
                continue;
            }
            let mut pairs = vec![("graph", graph)];
            for field in &event.fields {
                pairs.push((field.as_str(), data[field].as_str().unwrap_or_default()));
            }
            counter.get_or_create(&labels(pairs)).inc();
        }
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a `String` cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
