//! Figures as the reports give them.

use std::time::Duration;

use serde_json::{Value as Json, json};

/// Returns the median and the 99th percentile in milliseconds.
pub(crate) fn percentiles(mut times: Vec<Duration>) -> Json {
    times.sort();
    let at = |percent: usize| {
        let time = times.get(times.len() * percent / 100)?;
        Some(rounded(time.as_secs_f64() * 1000.0))
    };
    json!({ "p50": at(50), "p99": at(99) })
}

pub(crate) fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
