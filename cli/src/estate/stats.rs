//! `stepgraph estate stats`, which adds up what reuse has saved in the stored threads.

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph::{Checkpointer, Query};
use stepgraph_agents::estate::Assistant;
use stepgraph_agents::reuse::Metrics;

use crate::output;

/// Prints the metrics of `only_thread`, or without one the sum over all of the assistant's threads.
pub(super) async fn run(
    assistant: &Assistant,
    checkpointer: &dyn Checkpointer,
    only_thread: Option<&str>,
    as_json: bool,
) -> Result<()> {
    let query = Query::new().graph(assistant.graph().name());
    let mut per_thread = Vec::new();
    for thread in checkpointer.list(&query).await? {
        if only_thread.is_none_or(|id| id == thread.id()) {
            per_thread.push(assistant.metrics(thread.id()).await?);
        }
    }
    let threads = per_thread.len();
    let total: Metrics = per_thread.into_iter().sum();
    if as_json {
        output::print_json(&to_json(&total, threads))
    } else {
        output::print(to_text(&total, threads))
    }
}

fn to_json(total: &Metrics, threads: usize) -> Json {
    let mut json = json!(total);
    json["threads"] = threads.into();
    json["time_saved"] = total.time_saved.as_secs_f64().into();
    json["reuse_rate"] = total.reuse_rate().into();
    json["acceptance_rate"] = total.acceptance_rate().into();
    json["source_saving_rate"] = total.source_saving_rate().into();
    json["model_saving_rate"] = total.model_saving_rate().into();
    json
}

fn to_text(total: &Metrics, threads: usize) -> String {
    let lines = [
        format!("turns        {} in {threads} threads", total.turns),
        format!(
            "reuse        {} full, {} partial, {} none ({})",
            total.full_reuse,
            total.partial_reuse,
            total.no_reuse,
            percent(total.reuse_rate())
        ),
        format!(
            "questions    {} asked, {} accepted ({})",
            total.asked,
            total.accepted,
            percent(total.acceptance_rate())
        ),
        format!(
            "searches     {} made, {} avoided ({})",
            total.source_calls,
            total.source_calls_avoided,
            percent(total.source_saving_rate())
        ),
        format!(
            "model calls  {} made, {} avoided ({})",
            total.model_calls,
            total.model_calls_avoided,
            percent(total.model_saving_rate())
        ),
        format!("time saved   {:.3} s", total.time_saved.as_secs_f64()),
    ];
    lines.join("\n")
}

fn percent(rate: f64) -> String {
    format!("{:.0}%", 100.0 * rate)
}
