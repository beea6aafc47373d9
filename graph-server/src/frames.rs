//! Turns what happens in a run into the stream's events.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};
use stepgraph::any::AnyEvent;
use stepgraph::{Error, ErrorKind, Phase, TaskEnd, TaskInfo, Topic};

use crate::app::App;
use crate::feed::Feed;
use crate::ledger::{Options, Order};
use crate::served::Standing;

pub(crate) struct Framer<'a> {
    order: &'a Order,
    options: &'a Options,
    feed: &'a Feed,
    /// The state from which a recovered run goes on, until it has been sent.
    resumed: Option<Json>,
    /// The latest task of each subgraph node.
    tasks: HashMap<String, String>,
    /// The messages that have gone out as tokens.
    streamed: HashSet<String>,
    has_sent_values: bool,
}

/// The data of an `error` event.
pub(crate) fn failure(error: &Error) -> Json {
    let kind = match error.kind() {
        ErrorKind::StepLimit => "GraphRecursionError".into(),
        ErrorKind::NotAsked => "UnknownInterruptError".into(),
        kind => format!("{kind:?}Error"),
    };
    json!({ "error": kind, "message": error.to_string() })
}

/// A thread's values as a run's result, with what it waits for.
pub(crate) fn result(app: &App, standing: &Standing) -> Json {
    let mut values = standing.values.clone();
    if !standing.questions.is_empty() {
        values["__interrupt__"] = json!(app.interrupts(&standing.questions));
    }
    values
}

/// A second one tells clients to drop the partial output of the try before.
pub(crate) fn announce(feed: &Feed, order: &Order) {
    feed.push(
        "metadata".into(),
        &json!({ "run_id": order.run.run_id, "thread_id": order.thread.id }),
    );
}

impl<'a> Framer<'a> {
    pub(crate) fn new(order: &'a Order, feed: &'a Feed) -> Self {
        let (resumed, tasks, streamed, has_sent_values) = Default::default();
        Self {
            order,
            options: &order.options,
            feed,
            resumed,
            tasks,
            streamed,
            has_sent_values,
        }
    }

    pub(crate) fn resume_from(&mut self, values: Json) {
        self.resumed = Some(values);
    }

    /// Only once the thread is claimed, so that a try which is refused says nothing.
    fn begin(&mut self) {
        if self.feed.is_empty() || self.resumed.is_some() {
            announce(self.feed, self.order);
        }
        if let Some(values) = self.resumed.take() {
            self.send("values", "", || values);
        }
    }

    fn wants(&self, mode: &str) -> bool {
        self.options.modes.iter().any(|wanted| wanted == mode)
    }

    /// Checkpoints and custom events also feed the metrics.
    pub(crate) fn topics(&self) -> Vec<Topic> {
        let (messages, subgraphs) = (self.wants("messages"), self.options.subgraphs);
        let wanted = [
            (Topic::States, self.wants("values")),
            (Topic::Updates, self.wants("updates") || messages),
            (Topic::Tokens, messages),
            (Topic::Tasks, self.wants("tasks") || subgraphs),
            (Topic::Subgraphs, subgraphs),
            (Topic::Checkpoints, true),
            (Topic::Custom, true),
        ];
        wanted
            .into_iter()
            .filter_map(|(topic, wanted)| wanted.then_some(topic))
            .collect()
    }

    /// `scope` is the path of the subgraph that the event comes from.
    fn send(&self, mode: &str, scope: &str, data: impl FnOnce() -> Json) {
        if !self.wants(mode) {
            return;
        }
        let mut event = mode.to_owned();
        let ends = scope
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([scope.len()]);
        for path in ends
            .map(|end| &scope[..end])
            .filter(|path| self.options.subgraphs && !path.is_empty())
        {
            let task = self.tasks.get(path).map_or("", String::as_str);
            // An event's name is one line, whatever a node is called.
            event.extend(["|", &split(path).1.replace(['\r', '\n'], " "), ":", task]);
        }
        self.feed.push(event, &data());
    }

    pub(crate) fn take(&mut self, event: AnyEvent) {
        self.begin();
        match event {
            AnyEvent::State { values, .. } => {
                self.has_sent_values = true;
                self.send("values", "", || values);
            }
            AnyEvent::SubgraphState { node, values, .. } => self.send("values", &node, || values),
            AnyEvent::Update { node, update, .. }
            | AnyEvent::SubgraphUpdate { node, update, .. } => {
                let (scope, name) = split(&node);
                for message in update["messages"].as_array().into_iter().flatten() {
                    let is_new = message["id"]
                        .as_str()
                        .is_some_and(|id| self.streamed.insert(id.into()));
                    if is_new && message["type"].is_string() {
                        self.send(
                            "messages",
                            scope,
                            || json!([message, { "langgraph_node": name }]),
                        );
                    }
                }
                self.send("updates", scope, || json!({ name: update }));
            }
            AnyEvent::Token {
                task,
                message,
                text,
                ..
            } => {
                self.take_chunk(&task, message, json!({ "content": text }));
            }
            AnyEvent::Chunk {
                task,
                message,
                data,
                ..
            } => self.take_chunk(&task, message, data),
            AnyEvent::Custom {
                task, name, data, ..
            } => {
                self.send(
                    "custom",
                    split(&task.node).0,
                    || json!({ "name": name, "data": data }),
                );
            }
            AnyEvent::TaskStarted { task, .. } => self.take_task(task, None),
            AnyEvent::TaskEnded { task, end, .. } => self.take_task(task, Some(end)),
            _ => {}
        }
    }

    /// The keys of `fields` are those of LangChain's `AIMessageChunk`.
    fn take_chunk(&mut self, task: &TaskInfo, message: String, fields: Json) {
        let (scope, name) = split(&task.node);
        let mut chunk = json!({ "type": "AIMessageChunk", "id": message, "content": "" });
        match fields {
            Json::Object(fields) => fields
                .into_iter()
                .for_each(|(key, value)| chunk[key] = value),
            other => chunk["additional_kwargs"] = json!({ "data": other }),
        }
        self.send(
            "messages",
            scope,
            || json!([chunk, { "langgraph_node": name, "langgraph_step": task.superstep }]),
        );
        self.streamed.insert(message);
    }

    fn take_task(&mut self, task: TaskInfo, end: Option<TaskEnd>) {
        let (scope, name) = split(&task.node);
        let data = match &end {
            None => json!({ "id": task.id, "name": name, "input": null, "triggers": [] }),
            Some(end) => {
                let error = if let TaskEnd::Failed(error) = end {
                    Some(error.to_string())
                } else {
                    None
                };
                json!({ "id": task.id, "name": name, "error": error, "result": null, "interrupts": [] })
            }
        };
        if scope.is_empty() || self.options.subgraphs {
            self.send("tasks", scope, || data);
        }
        self.tasks.insert(task.node, task.id);
    }

    /// Clients take the state and the interrupts from separate events, the state first.
    pub(crate) fn finish(&mut self, app: &App, standing: &Standing) {
        self.begin();
        if !self.has_sent_values {
            self.send("values", "", || standing.values.clone());
        }
        if standing.phase == Phase::Paused {
            let interrupts = json!(app.interrupts(&standing.questions));
            self.send("updates", "", || json!({ "__interrupt__": interrupts }));
            let mut values = standing.values.clone();
            values["__interrupt__"] = interrupts;
            self.send("values", "", || values);
        }
    }
}

/// A node's path as that of its subgraph, and its own name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
