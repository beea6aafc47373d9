//! A stored schedule, as callers see it.

use std::time::SystemTime;

use serde_json::Value as Json;

use super::cron::CatchUp;
use super::schedule::Overlap;
use super::schedule_log::{Definition, Progress, ScheduleLog};

/// A stored schedule, as it stood when it was read.
#[derive(Clone, Debug)]
pub struct ScheduleStatus {
    pub(super) id: String,
    pub(super) definition: Definition,
    pub(super) progress: Progress,
}

impl ScheduleStatus {
    pub(super) fn of(id: &str, log: &ScheduleLog) -> Option<Self> {
        Some(Self {
            id: id.into(),
            definition: log.definition.clone()?,
            progress: log.progress.clone(),
        })
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name of its graph.
    pub fn graph(&self) -> &str {
        &self.definition.rules.graph
    }

    /// Its thread, unless each tick gets a new one.
    pub fn thread(&self) -> Option<&str> {
        self.definition.rules.thread.as_deref()
    }

    /// Its cron line.
    pub fn line(&self) -> &str {
        &self.definition.rules.line
    }

    /// The name of its time zone.
    pub fn time_zone(&self) -> &str {
        &self.definition.rules.zone
    }

    /// The time after which it no longer ticks.
    pub fn until(&self) -> Option<SystemTime> {
        self.definition.rules.until.map(Into::into)
    }

    /// What a tick does if earlier work is not over.
    pub fn overlap(&self) -> Overlap {
        self.definition.rules.overlap
    }

    /// What it does about missed ticks.
    pub fn catch_up(&self) -> CatchUp {
        self.definition.rules.catch_up
    }

    /// Whether it ticks.
    pub fn is_enabled(&self) -> bool {
        self.definition.rules.is_enabled
    }

    /// What was attached with [`Schedule::data`](super::Schedule::data), or null.
    pub fn data(&self) -> Json {
        self.definition.data.to_json()
    }

    /// When it ticks next. `None` if it is disabled or has reached its end.
    pub fn next_tick(&self) -> Option<SystemTime> {
        self.progress.chosen.or(self.progress.next).map(Into::into)
    }

    /// The latest tick that made a run, and the id of that run's thread.
    pub fn last_run(&self) -> Option<(SystemTime, &str)> {
        let (tick, thread) = self.progress.last.as_ref()?;
        Some(((*tick).into(), thread))
    }

    /// Why the run of the latest tick was refused, if it was.
    pub fn error(&self) -> Option<&str> {
        self.progress.error.as_deref()
    }
}
