//! What `/metrics` shows.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde_json::Value as Json;

use crate::objects::RunStatus;

type Labels = Vec<(String, String)>;

pub(crate) struct Metrics {
    registry: Registry,
    runs: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
    steps: Family<Labels, Counter>,
    requests: Family<Labels, Counter>,
    /// Each counted event's name, the fields that become labels, and its counter.
    events: Vec<(String, Vec<String>, Family<Labels, Counter>)>,
    pub running: Gauge,
    pub open: Gauge,
    pub streams: Gauge,
}

/// A label's value is written as it is, so only plain words pass.
fn labels<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Labels {
    let plain = |text: &str| {
        text.chars()
            .take(64)
            .map(|c| {
                if c.is_alphanumeric() || c == '-' {
                    c
                } else {
                    '_'
                }
            })
            .collect()
    };
    pairs
        .into_iter()
        .map(|(name, value)| (name.into(), plain(value)))
        .collect()
}

impl Metrics {
    pub(crate) fn new(counted: Vec<(String, Vec<String>)>) -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            to: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            to.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("stepgraph");
        let (to, histogram) = (
            &mut registry,
            (|| Histogram::new(exponential_buckets(0.001, 4.0, 12))) as fn() -> _,
        );
        let event = |(name, fields): (String, _)| {
            (
                name.clone(),
                fields,
                add(to, &name, "Events that nodes emitted", Family::default()),
            )
        };
        let events = counted.into_iter().map(event).collect();
        Self {
            runs: add(to, "runs", "Runs that ended here", Family::default()),
            seconds: add(
                to,
                "run_seconds",
                "How long runs took once begun",
                Family::new_with_constructor(histogram),
            ),
            steps: add(
                to,
                "checkpoints",
                "Supersteps and inputs committed",
                Family::default(),
            ),
            requests: add(to, "http_requests", "Requests answered", Family::default()),
            running: add(to, "runs_running", "Runs under way here", Gauge::default()),
            open: add(
                to,
                "runs_open",
                "Runs that are pending or running, on all replicas",
                Gauge::default(),
            ),
            streams: add(
                to,
                "streams_open",
                "Clients that follow a run",
                Gauge::default(),
            ),
            events,
            registry,
        }
    }

    pub(crate) fn ended(&self, graph: &str, status: RunStatus, took: Duration) {
        self.runs
            .get_or_create(&labels([
                ("graph", graph),
                ("status", &format!("{status:?}").to_lowercase()),
            ]))
            .inc();
        self.seconds
            .get_or_create(&labels([("graph", graph)]))
            .observe(took.as_secs_f64());
    }

    pub(crate) fn step(&self, graph: &str) {
        self.steps.get_or_create(&labels([("graph", graph)])).inc();
    }

    pub(crate) fn request(&self, status: &str) {
        self.requests
            .get_or_create(&labels([("status", status)]))
            .inc();
    }

    pub(crate) fn event(&self, graph: &str, name: &str, data: &Json) {
        for (_, fields, counter) in self.events.iter().filter(|(counted, ..)| counted == name) {
            let values = fields
                .iter()
                .map(|field| (field.as_str(), data[field].as_str().unwrap_or_default()));
            counter
                .get_or_create(&labels([("graph", graph)].into_iter().chain(values)))
                .inc();
        }
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a `String` cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
