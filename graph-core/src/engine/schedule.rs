//! A schedule, as a caller describes it.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::by_name::stored_by_name;
use super::cron::{Calendar, CatchUp};
use crate::any::AnyRun;
use crate::clock::Time;
use crate::error::Result;

/// What a tick does if the work of an earlier one is not over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Overlap {
    /// It makes no run.
    #[default]
    Skip,
    /// It cancels that work.
    Interrupt,
    /// Its run waits for its turn. This is only for a schedule that has one thread.
    Enqueue,
    /// Its run goes on beside that work. This is only for a schedule that makes new threads.
    Allow,
}

/// A run that is accepted at each time that a cron line names. Give it to
/// [`Engine::add_schedule`](crate::Engine::add_schedule).
///
/// ```
/// # use stepgraph::*;
/// use stepgraph::engine::{CatchUp, Schedule};
///
/// # async fn plan(engine: Engine) -> Result<()> {
/// let run = engine.get("reports")?.run(serde_json::json!({ "period": "day" }));
/// let schedule = Schedule::new("daily-report", "30 7 * * MON-FRI", run);
/// engine.add_schedule(schedule.time_zone("Asia/Seoul").catch_up(CatchUp::Skip)).await?;
/// # Ok(()) }
/// ```
#[must_use = "give the schedule to `Engine::add_schedule`"]
pub struct Schedule {
    pub(super) id: String,
    pub(super) rules: Rules,
    pub(super) run: AnyRun,
    pub(super) data: Json,
}

debug_by_name!(Schedule);

/// When and where a schedule makes its runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Rules {
    pub graph: String,
    /// `None` if each tick gets a new thread.
    pub thread: Option<String>,
    pub line: String,
    pub zone: String,
    pub until: Option<Time>,
    pub overlap: Overlap,
    pub catch_up: CatchUp,
    pub is_enabled: bool,
}

stored_by_name!(Rules);

impl Rules {
    pub(super) fn calendar(&self) -> Result<Calendar> {
        Calendar::new(&self.line, &self.zone, self.until)
    }
}

impl Schedule {
    /// Describes a schedule. `line` has five fields, or six with the seconds first.
    ///
    /// If `run` has a thread, every tick runs on that one. If it has none, each tick gets a new
    /// thread, named by the schedule's id and the tick's time, as in `daily@2027-01-04T07:30:00Z`.
    pub fn new(id: impl Into<String>, line: impl Into<String>, run: impl Into<AnyRun>) -> Self {
        let run = run.into();
        let rules = Rules {
            graph: run.graph_name().into(),
            thread: run.request.thread.as_deref().map(String::from),
            line: line.into(),
            zone: "UTC".into(),
            until: None,
            overlap: Overlap::default(),
            catch_up: CatchUp::default(),
            is_enabled: true,
        };
        Self {
            id: id.into(),
            rules,
            run,
            data: Json::Null,
        }
    }

    /// Reads the line in this IANA time zone; UTC by default.
    ///
    /// When the clocks change, a line with fixed hours and minutes still ticks once for each: at the
    /// end of a skipped hour, and in the first pass of a repeated one. Other lines follow real time.
    pub fn time_zone(mut self, name: impl Into<String>) -> Self {
        self.rules.zone = name.into();
        self
    }

    /// Makes no run for a tick later than `time`.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.rules.until = Some(time.into());
        self
    }

    /// What a tick does if earlier work is not over. By default it is skipped.
    pub fn overlap(mut self, policy: Overlap) -> Self {
        self.rules.overlap = policy;
        self
    }

    /// What to do about ticks that passed while no engine ran. By default they make one run.
    pub fn catch_up(mut self, policy: CatchUp) -> Self {
        self.rules.catch_up = policy;
        self
    }

    /// With `false`, the schedule is kept but does not tick, and misses nothing.
    pub fn enabled(mut self, is_enabled: bool) -> Self {
        self.rules.is_enabled = is_enabled;
        self
    }

    /// Attaches a value to the schedule and to each of its runs.
    pub fn data(mut self, data: Json) -> Self {
        self.data = data;
        self
    }
}
