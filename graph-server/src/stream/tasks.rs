//! The modes `tasks`, `checkpoints` and `debug`, the last of which wraps the events of the other two.

use std::time::SystemTime;

use serde_json::{Value as Json, json};
use stepgraph::{CheckpointId, TaskEnd, TaskInfo};

use super::output::{Output, split_path};
use crate::objects::{Checkpoint, step_number, timestamp};

pub(super) struct Tasks {
    thread_id: String,
    /// The tasks that have started and whose results have not been sent, in the order of their starts.
    /// A task's update becomes known only when its superstep is committed.
    open: Vec<TaskInfo>,
    last_checkpoint: Option<CheckpointId>,
    /// What has made the next checkpoint.
    source: &'static str,
}

impl Tasks {
    pub(super) fn new(thread_id: &str, has_input: bool) -> Self {
        Self {
            thread_id: thread_id.into(),
            open: Vec::new(),
            last_checkpoint: None,
            source: if has_input { "input" } else { "update" },
        }
    }

    /// `state` is that of the task's graph.
    pub(super) fn start(&mut self, output: &mut Output, task: &TaskInfo, state: &Json) {
        self.source = "loop";
        let (scope, name) = split_path(&task.node);
        if !output.modes.has_any(&["tasks", "debug"]) || !(scope.is_empty() || output.subgraphs) {
            return;
        }
        let payload = json!({ "id": task.id, "name": name, "input": state, "triggers": [] });
        send(output, "tasks", "task", scope, task.superstep, payload);
        self.open.push(task.clone());
    }

    pub(super) fn end(&mut self, output: &mut Output, task: &TaskInfo, end: &TaskEnd) {
        let error = match end {
            TaskEnd::Failed(error) => Some(error.to_string()),
            TaskEnd::Paused => None,
            _ => return,
        };
        if let Some(position) = self.open.iter().position(|open| open.id == task.id) {
            send_result(output, &self.open.remove(position), &Json::Null, error);
        }
    }

    pub(super) fn take_update(&mut self, output: &mut Output, path: &str, update: &Json) {
        if let Some(position) = self.open.iter().position(|task| task.node == path) {
            send_result(output, &self.open.remove(position), update, None);
        }
    }

    /// Ends the tasks whose superstep was not committed.
    pub(super) fn flush(&mut self, output: &mut Output) {
        for task in self.open.drain(..) {
            send_result(output, &task, &Json::Null, None);
        }
    }

    pub(super) fn checkpoint(
        &mut self,
        output: &mut Output,
        id: CheckpointId,
        superstep: u64,
        next: &[String],
        state: &Json,
    ) {
        if !output.modes.has_any(&["checkpoints", "debug"]) {
            return;
        }
        let config = |id| json!({ "configurable": Checkpoint::new(&self.thread_id, Some(id)) });
        let payload = json!({
            "config": config(id),
            "parent_config": self.last_checkpoint.replace(id).map(config),
            "values": state,
            "metadata": { "source": self.source, "step": step_number(superstep), "parents": {} },
            "next": next,
            "tasks": [],
        });
        send(output, "checkpoints", "checkpoint", "", superstep, payload);
    }
}

fn send_result(output: &mut Output, task: &TaskInfo, result: &Json, error: Option<String>) {
    let (scope, name) = split_path(&task.node);
    let payload =
        json!({ "id": task.id, "name": name, "error": error, "result": result, "interrupts": [] });
    send(
        output,
        "tasks",
        "task_result",
        scope,
        task.superstep,
        payload,
    );
}

fn send(
    output: &mut Output,
    event: &str,
    debug_type: &str,
    scope: &str,
    superstep: u64,
    payload: Json,
) {
    output.send("debug", scope, || {
        let now = timestamp(SystemTime::now());
        json!({ "type": debug_type, "step": step_number(superstep), "timestamp": now, "payload": payload })
    });
    output.send(event, scope, || payload);
}
