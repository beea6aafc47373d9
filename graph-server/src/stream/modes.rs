//! The stream modes, and the events that each gives.

use stepgraph::Topic;

/// The modes that a run records or a client follows. One that is not known gives no event, because
/// clients add modes by themselves.
#[derive(Clone, Default)]
pub(crate) struct Modes(Vec<String>);

impl Modes {
    pub(crate) fn new(names: Vec<String>) -> Self {
        Self(names)
    }

    /// Reads a query's value, which some clients send as a JSON list.
    pub(crate) fn parse(text: &str) -> Self {
        let names = text.split(['[', ']', '"', ',', ' ']);
        Self(
            names
                .filter(|name| !name.is_empty())
                .map(String::from)
                .collect(),
        )
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn has(&self, mode: &str) -> bool {
        self.0.iter().any(|name| name == mode)
    }

    pub(super) fn has_any(&self, modes: &[&str]) -> bool {
        modes.iter().any(|mode| self.has(mode))
    }

    /// Whether an event of this name belongs to one of the modes, or to every stream.
    pub(crate) fn includes(&self, event: &str) -> bool {
        match event.split('|').next().unwrap_or_default() {
            "metadata" | "error" | "gap" => true,
            "messages" => self.has("messages-tuple"),
            name => self.has(name.split('/').next().unwrap_or_default()),
        }
    }

    /// What to ask of the run. The metrics count checkpoints and custom events, and a task's start is
    /// the first sign of a run that has no input.
    pub(super) fn topics(&self, subgraphs: bool) -> Vec<Topic> {
        let mut topics = vec![Topic::Checkpoints, Topic::Custom, Topic::Tasks];
        if self.has_any(&["values", "tasks", "tools", "checkpoints", "debug"]) {
            topics.extend([Topic::States, Topic::StartingState]);
        }
        if self.has_any(&[
            "updates",
            "tasks",
            "tools",
            "debug",
            "messages",
            "messages-tuple",
        ]) {
            topics.push(Topic::Updates);
        }
        if self.has_any(&["messages", "messages-tuple"]) {
            topics.push(Topic::Tokens);
        }
        if subgraphs {
            topics.push(Topic::Subgraphs);
        }
        topics
    }
}
