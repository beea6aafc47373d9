//! Names events, and writes those of the run's modes to its thread's feed.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::modes::Modes;
use crate::feed::{END, METADATA, Writer};
use crate::run_data::RunData;

/// The data of a `metadata` event. A second one tells clients to drop the partial output before it.
pub(crate) fn metadata(run: &str, thread_id: &str) -> String {
    json!({ "run_id": run, "thread_id": thread_id }).to_string()
}

/// A node's path as its scope, which is the path of its subgraph, and its own name.
pub(super) fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Where one attempt's events go. It writes nothing until it is given something, since the engine
/// may prepare a run and then find that nothing is due.
pub(crate) struct Output {
    writer: Writer,
    metadata: String,
    pub(super) modes: Modes,
    pub(super) subgraphs: bool,
    /// The id of each node's latest task, by the node's path.
    pub(super) task_ids: HashMap<String, String>,
}

impl Output {
    pub(crate) fn new(writer: Writer, run: &str, thread_id: &str, data: &RunData) -> Self {
        Self {
            writer,
            metadata: metadata(run, thread_id),
            modes: Modes::new(data.modes.clone()),
            subgraphs: data.subgraphs,
            task_ids: HashMap::new(),
        }
    }

    /// Writes the attempt's first event, unless that has been done.
    pub(super) fn announce(&mut self) {
        if self.writer.last().number == 0 {
            self.writer.write(METADATA, self.metadata.clone());
        }
    }

    /// Writes an event from the graph at `scope`, if the run has its mode.
    pub(crate) fn send(&mut self, event: &str, scope: &str, data: impl FnOnce() -> Json) {
        if self.modes.includes(event) {
            self.announce();
            let name = self.name(event, scope);
            self.writer.write(name, data().to_string());
        }
    }

    /// Writes the run's last frame.
    pub(crate) fn end(mut self, result: Option<&Json>) {
        self.announce();
        self.writer
            .write(END, result.map(Json::to_string).unwrap_or_default());
    }

    /// Adds the namespace, as in `updates|research:<task id>`.
    fn name(&self, event: &str, scope: &str) -> String {
        let mut name = event.to_owned();
        if !self.subgraphs || scope.is_empty() {
            return name;
        }
        let ends = scope.match_indices('/').map(|(end, _)| end);
        for path in ends.chain([scope.len()]).map(|end| &scope[..end]) {
            // An event's name is one line, whatever a node is called.
            let node = split_path(path).1.replace(['\r', '\n'], " ");
            let task = self.task_ids.get(path).map_or("", String::as_str);
            name.extend(["|", &node, ":", task]);
        }
        name
    }
}
