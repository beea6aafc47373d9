//! A schedule: how it is described, how it is stored, and how it is shown.

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::cron::{Calendar, CatchUp};
use super::stored::stored_by_name;
use crate::any::AnyRun;
use crate::clock::Time;
use crate::error::Result;
use crate::log::LogState;
use crate::value::Value;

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

    /// What was attached with [`Schedule::data`], or null.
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
