//! The internal log in which a schedule is stored, with how far its ticks have come.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::by_name::stored_by_name;
use super::schedule::Rules;
use crate::clock::Time;
use crate::log::LogState;
use crate::value::Value;

/// What a schedule was added with.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Definition {
    pub rules: Rules,
    /// An encoded `StoredRun`.
    pub run: Arc<Value>,
    pub data: Arc<Value>,
}

/// How far a schedule has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The first tick that nothing has been decided about.
    pub next: Option<Time>,
    /// The tick that has been chosen to get a run, until that run is known to be accepted.
    pub chosen: Option<Time>,
    /// The latest tick that got a run, and that run's thread.
    pub last: Option<(Time, String)>,
    /// Why the latest tick's run was refused.
    pub error: Option<String>,
}

stored_by_name!(Progress);

/// The internal log of one schedule. It has no definition if the schedule does not exist.
#[derive(Clone, Debug, Default)]
pub(super) struct ScheduleLog {
    pub definition: Option<Definition>,
    pub progress: Progress,
}

#[derive(Clone)]
pub(super) enum ScheduleChange {
    Defined(Rules, Arc<Value>, Arc<Value>),
    Progressed(Progress),
}

variants! { ScheduleChange {
    0 => Defined(rules, run, data),
    1 => Progressed(progress),
} }

impl From<Definition> for ScheduleChange {
    fn from(definition: Definition) -> Self {
        Self::Defined(definition.rules, definition.run, definition.data)
    }
}

impl LogState for ScheduleLog {
    const KIND: &str = "schedule";

    type Change = ScheduleChange;

    fn apply(&mut self, change: ScheduleChange) {
        match change {
            ScheduleChange::Defined(rules, run, data) => {
                self.definition = Some(Definition { rules, run, data });
            }
            ScheduleChange::Progressed(progress) => self.progress = progress,
        }
    }

    fn to_changes(&self) -> Vec<ScheduleChange> {
        let mut changes = vec![ScheduleChange::Progressed(self.progress.clone())];
        changes.extend(self.definition.clone().map(ScheduleChange::from));
        changes
    }

    fn size(&self) -> usize {
        let size =
            |definition: &Definition| definition.run.bytes().len() + definition.data.bytes().len();
        self.definition.as_ref().map_or(0, size)
    }

    fn wake_at(&self) -> Option<Time> {
        self.progress.chosen.or(self.progress.next)
    }
}
