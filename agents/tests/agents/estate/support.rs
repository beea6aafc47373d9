//! Shorthands for talking to the assistant.

pub(crate) use std::sync::Arc;
pub(crate) use std::time::Duration;

use stepgraph::{ManualClock, MemoryCheckpointer};
use stepgraph_agents::estate::{Assistant, Settings};
pub(crate) use stepgraph_agents::estate::{Intent, Reply, ReplyStatus};
pub(crate) use stepgraph_agents::reuse::{Action, Choice, Verdict};

pub(crate) use crate::support::{Result, folder, json};

pub(crate) const HOUR: Duration = Duration::from_secs(3600);

pub(crate) struct Talk {
    pub assistant: Assistant,
    pub clock: ManualClock,
    pub thread: String,
    pub user: Option<&'static str>,
    /// Those of the last turn.
    pub events: Vec<(String, serde_json::Value)>,
}

impl Talk {
    pub(crate) fn new(adjust: impl FnOnce(&mut Settings)) -> Self {
        let (mut settings, clock) = (Settings::default(), ManualClock::default());
        settings.clock = Some(Arc::new(clock.clone()));
        adjust(&mut settings);
        let assistant = Assistant::new(settings, MemoryCheckpointer::new())
            .expect("the settings should be valid");
        Self {
            assistant,
            clock,
            thread: "t".into(),
            user: None,
            events: Vec::new(),
        }
    }

    pub(crate) fn sample() -> Self {
        Self::new(|_| {})
    }

    pub(crate) fn on(folder: impl Into<std::path::PathBuf>) -> Self {
        Self::new(|settings| settings.data = Some(folder.into()))
    }

    pub(crate) async fn ask(&mut self, message: &str) -> Result<Reply> {
        self.events.clear();
        let asked = self.assistant.ask(&self.thread, message).user(self.user);
        Ok(asked
            .on_event(|name, data| self.events.push((name.into(), data.clone())))
            .await?)
    }

    pub(crate) async fn answer(&self, choice: Choice) -> Result<Reply> {
        Ok(self.assistant.answer(&self.thread, choice).await?)
    }

    pub(crate) fn saw(&self, event: &str) -> bool {
        self.events.iter().any(|(name, _)| name == event)
    }
}

pub(crate) fn actions(reply: &Reply) -> Vec<Action> {
    reply.needs.iter().map(|need| need.action).collect()
}

/// The cells of each line of a table in `tests/data/estate`. A blank line gives none.
pub(crate) fn table(name: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(format!(
        "{}/tests/data/estate/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines
        .map(|line| line.split_terminator('\t').map(String::from).collect())
        .collect()
}
