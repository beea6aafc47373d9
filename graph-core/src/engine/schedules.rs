//! Adding, reading and removing schedules.

use std::sync::Arc;

use super::accept::encode_run;
use super::schedule::{Overlap, Rules, Schedule};
use super::schedule_log::{Definition, ScheduleChange, ScheduleLog};
use super::schedule_status::ScheduleStatus;
use super::setup::Engine;
use super::stored_run::StoredRun;
use crate::any::Action;
use crate::checkpoint::{Query, check_thread_id};
use crate::error::{Error, Result};
use crate::log::{LogState, internal_name};

/// The most bytes in a schedule's id, which leaves room for a time in the ids of its threads.
const MAX_ID: usize = 200;

impl Engine {
    /// Stores a schedule, or replaces the one that has its id. Every engine with its graph serves it.
    ///
    /// If the times of its ticks stay the same, it keeps its place, so a program can add its
    /// schedules at every start and still catch up. After an error nothing has changed.
    pub async fn add_schedule(&self, schedule: Schedule) -> Result<ScheduleStatus> {
        let id = schedule.id.clone();
        let added = self.store_schedule(schedule).await;
        added.map_err(|error| error.with_subject(format_args!("schedule {id:?}")))
    }

    /// The schedules of this engine's graphs, in the order of their ids.
    pub async fn schedules(&self) -> Result<Vec<ScheduleStatus>> {
        self.check_graph_names()?;
        let mut schedules = Vec::new();
        for graph in self.settings.graphs.keys() {
            let query = Query::new().graph(ScheduleLog::graph_name(graph));
            for summary in self.checkpointer().list(&query).await? {
                let id = internal_name(summary.id()).unwrap_or_default();
                schedules.extend(self.find_schedule(id).await?);
            }
        }
        schedules.sort_by(|a, b| a.id().cmp(b.id()));
        Ok(schedules)
    }

    /// The schedule with this id, if there is one.
    pub async fn find_schedule(&self, id: &str) -> Result<Option<ScheduleStatus>> {
        self.check_graph_names()?;
        check_id(id)?;
        self.shared
            .logs
            .read(id, |log| ScheduleStatus::of(id, log))
            .await
    }

    /// Removes a schedule, and returns whether it existed. Its runs and threads stay, and a tick
    /// that was already under way may still make its run.
    pub async fn remove_schedule(&self, id: &str) -> Result<bool> {
        self.check_graph_names()?;
        check_id(id)?;
        self.shared.logs.delete::<ScheduleLog>(id).await
    }

    async fn store_schedule(&self, schedule: Schedule) -> Result<ScheduleStatus> {
        let id = schedule.id.clone();
        let definition = self.define(schedule).await?;
        let rules = &definition.rules;
        let now = self.now();
        let first_tick = rules.calendar()?.after(now).filter(|_| rules.is_enabled);
        let decide = |log: &ScheduleLog| {
            let mut progress = log.progress.clone();
            let earlier = log.definition.as_ref();
            if !earlier.is_some_and(|earlier| has_same_ticks(&earlier.rules, rules)) {
                progress.next = first_tick;
            }
            let mut changes = Vec::new();
            if earlier != Some(&definition) {
                changes.push(definition.clone().into());
                changes.push(ScheduleChange::Progressed(progress.clone()));
            }
            Ok((changes, progress))
        };
        let progress = self
            .shared
            .logs
            .update(&id, &rules.graph, now, decide)
            .await?;
        if let (Some(board), Some(time)) = (self.board(), progress.next) {
            board.change(|agenda| agenda.list_by(time));
        }
        Ok(ScheduleStatus {
            id,
            definition,
            progress,
        })
    }

    /// Checks all that a schedule says, and encodes it.
    async fn define(&self, schedule: Schedule) -> Result<Definition> {
        let Schedule {
            id,
            rules,
            run,
            data,
        } = schedule;
        check_id(&id)?;
        let graph = self.get(&rules.graph)?;
        if !rules.calendar()?.ever_matches(self.now()) {
            return Err(Error::usage(format!(
                "the line {:?} names no time that exists",
                rules.line
            )));
        }
        match (&rules.thread, rules.overlap) {
            (Some(_), Overlap::Allow) => {
                return Err(Error::usage(
                    "`Overlap::Allow` needs a new thread for each tick",
                ));
            }
            (None, Overlap::Enqueue) => {
                return Err(Error::usage(
                    "`Overlap::Enqueue` needs one thread for all ticks",
                ));
            }
            (Some(thread), _) => check_thread_id(thread)?,
            (None, _) => {}
        }
        if matches!(run.request.action, Action::Answer(_) | Action::Resume(_)) {
            return Err(Error::usage("an answer can be given only once"));
        }
        let (run, data) = encode_run(&StoredRun::new(graph, run.request).await?, &data)?;
        Ok(Definition {
            rules,
            run: Arc::new(run),
            data: Arc::new(data),
        })
    }
}

fn has_same_ticks(a: &Rules, b: &Rules) -> bool {
    a.line == b.line && a.zone == b.zone && a.until == b.until && a.is_enabled == b.is_enabled
}

fn check_id(id: &str) -> Result<()> {
    if id.is_empty() || id.len() > MAX_ID || id.contains(char::is_control) {
        let message = format!("a schedule's id has 1 to {MAX_ID} bytes and no control characters");
        return Err(Error::usage(message));
    }
    Ok(())
}
