//! Warns a graph's author of mistakes that only its clients would otherwise meet.

use stepgraph::{AnyGraph, PendingQuestion};

use crate::objects::Object;

/// Clients choose the names of fields and signals, so a warning shows only so much of them.
const MAX_NAMES: usize = 20;
const MAX_NAME_CHARS: usize = 100;

pub(crate) fn warn_of_undeclared_questions(graph: &AnyGraph, pending: &[PendingQuestion]) {
    let mut names: Vec<&str> = pending.iter().map(PendingQuestion::name).collect();
    names.sort_unstable();
    names.dedup();
    for name in names {
        if !graph.takes_answers_to(name) {
            tracing::warn!(
                graph = graph.name(),
                "no client can answer this question until the graph declares `asks::<{name}>()`"
            );
        }
    }
}

pub(crate) fn warn_of_undeclared_signal(graph: &AnyGraph, name: &str) {
    if !graph.signal_names().any(|declared| declared == name) {
        tracing::warn!(
            graph = graph.name(),
            signal = shorten(name),
            "a signal is refused, since the graph does not declare it with `receives`"
        );
    }
}

pub(crate) fn warn_of_dropped_fields(graph: &AnyGraph, update: &Object) {
    let unknown = update.keys().filter(|name| !graph.has_field(name));
    let fields: Vec<String> = unknown.take(MAX_NAMES).map(|name| shorten(name)).collect();
    if !fields.is_empty() {
        tracing::warn!(
            graph = graph.name(),
            ?fields,
            "fields of a run's input are dropped, since the state does not have them"
        );
    }
}

fn shorten(name: &str) -> String {
    name.chars().take(MAX_NAME_CHARS).collect()
}
