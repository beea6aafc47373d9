//! Passes each event of a run to the modes that it concerns.

use std::collections::HashMap;

use serde_json::{Value as Json, json};
use stepgraph::any::AnyEvent;
use stepgraph::{TaskInfo, Topic};

use super::messages::Messages;
use super::output::{Output, split_path};
use super::plain::plain_update;
use super::tasks::Tasks;
use super::tools::Tools;

/// Lives for one attempt at a run, and is called by the run's observer.
pub(crate) struct Translator {
    output: Output,
    messages: Messages,
    tasks: Tasks,
    tools: Tools,
    /// The latest state of each graph, by its scope. It is kept only for the modes that show it later.
    states: HashMap<String, Json>,
}

impl Translator {
    pub(crate) fn new(output: Output, thread_id: &str, has_input: bool) -> Self {
        Self {
            output,
            messages: Messages::default(),
            tasks: Tasks::new(thread_id, has_input),
            tools: Tools::default(),
            states: HashMap::new(),
        }
    }

    pub(crate) fn topics(&self) -> Vec<Topic> {
        self.output.modes.topics(self.output.subgraphs)
    }

    pub(crate) fn take(&mut self, event: AnyEvent) {
        let output = &mut self.output;
        output.announce();
        match event {
            AnyEvent::State { values, .. } => self.take_state(String::new(), values),
            AnyEvent::SubgraphState { node, values, .. } => self.take_state(node, values),
            AnyEvent::Update { node, update, .. }
            | AnyEvent::SubgraphUpdate { node, update, .. } => {
                self.take_update(&node, plain_update(update));
            }
            AnyEvent::Checkpoint {
                id,
                superstep,
                next,
                ..
            } => {
                let state = self.states.get("").unwrap_or(&Json::Null);
                self.tasks.checkpoint(output, id, superstep, &next, state);
            }
            AnyEvent::Token {
                task,
                message,
                text,
                ..
            } => {
                self.messages
                    .take_chunk(output, &task, message, json!({ "content": text }));
            }
            AnyEvent::Chunk {
                task,
                message,
                data,
                ..
            } => {
                self.messages.take_chunk(output, &task, message, data);
            }
            AnyEvent::Custom {
                task, name, data, ..
            } => {
                let scope = split_path(&task.node).0;
                output.send("custom", scope, || json!({ "name": name, "data": data }));
            }
            AnyEvent::TaskStarted { task, .. } => self.start_task(task),
            AnyEvent::TaskEnded { task, end, .. } => self.tasks.end(output, &task, &end),
            _ => {}
        }
    }

    fn take_state(&mut self, scope: String, values: Json) {
        if self
            .output
            .modes
            .has_any(&["tasks", "tools", "checkpoints", "debug"])
        {
            self.states.insert(scope.clone(), values.clone());
        }
        self.output.send("values", &scope, || values);
    }

    fn take_update(&mut self, path: &str, update: Json) {
        let output = &mut self.output;
        let (scope, node) = split_path(path);
        self.messages.take_update(output, path, &update);
        self.tools.end_calls(output, scope, &update);
        self.tasks.take_update(output, path, &update);
        output.send("updates", scope, || json!({ node: update }));
    }

    fn start_task(&mut self, task: TaskInfo) {
        let output = &mut self.output;
        let scope = split_path(&task.node).0;
        let state = self.states.get(scope).unwrap_or(&Json::Null);
        self.tasks.start(output, &task, state);
        self.tools.start_calls(output, scope, state);
        if output.subgraphs {
            output.task_ids.insert(task.node, task.id);
        }
    }
}

impl Drop for Translator {
    fn drop(&mut self) {
        self.tasks.flush(&mut self.output);
    }
}
