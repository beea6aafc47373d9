//! Reads runs, wherever their records are.
//!
//! The engine keeps those of the runs that it has accepted. A run that it begins by itself is named by
//! its thread's [`Mark`] while it lasts. Afterwards its record is in the store, as are those of runs
//! whose temporary threads are gone, and of the runs that release 1 has ended.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use stepgraph::engine::{self, AcceptedRun};
use stepgraph::{CheckpointId, Error, ErrorKind, Phase, Result, Summary};

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Run, RunStatus, timestamp};
use crate::owner::ThreadId;
use crate::run_data::{Mark, RunData};

/// The namespace of the stored records, with one below it for each thread.
const ENDED: &str = "ended";

/// Longer ids name no run, and would not fit a key.
const MAX_ID: usize = 255;

/// A run, and how it ended if it has. This is also its stored form, so fields need defaults.
#[derive(Serialize, Deserialize)]
pub(crate) struct RunRecord {
    pub run: Run,
    /// The data of its `error` event.
    pub error: Option<Json>,
    /// Its final values, if no thread keeps them.
    pub values: Option<Json>,
    /// Where it left the thread.
    pub checkpoint: Option<CheckpointId>,
    /// It was deleted or rolled back, so clients do not see it.
    #[serde(default)]
    pub is_hidden: bool,
    /// Whether the engine keeps this record.
    #[serde(skip)]
    pub is_accepted: bool,
}

impl RunRecord {
    pub(super) fn new(run: Run) -> Self {
        Self {
            run,
            error: None,
            values: None,
            checkpoint: None,
            is_hidden: false,
            is_accepted: false,
        }
    }

    pub(super) fn from_accepted(accepted: &AcceptedRun, data: &RunData) -> Self {
        let run = data.to_run(
            accepted.id(),
            accepted.thread(),
            accepted.graph(),
            accepted.accepted_at(),
        );
        let mut record = Self::new(run);
        record.is_accepted = true;
        record.is_hidden = accepted.status() == engine::RunStatus::RolledBack;
        record.checkpoint = accepted.checkpoint();
        record.run.status = match accepted.status() {
            engine::RunStatus::Waiting => RunStatus::Pending,
            engine::RunStatus::Running => RunStatus::Running,
            engine::RunStatus::Done | engine::RunStatus::Paused => RunStatus::Success,
            _ => RunStatus::Interrupted,
        };
        if let Some(error) = accepted.error() {
            record.fail(&error);
        }
        if let Some(time) = accepted.ended_at() {
            record.run.updated_at = timestamp(time);
        }
        record
    }

    pub(crate) fn of(accepted: &AcceptedRun) -> Self {
        Self::from_accepted(accepted, &RunData::from_json(accepted.data()))
    }

    /// A run that the engine has not accepted, as it was when it began.
    pub(super) fn from_mark(app: &App, thread: &str, graph: &str, mark: &Mark) -> Self {
        if let Some((run, _)) = app.adopted_runs.lock().get(&mark.run) {
            return Self::new(run.clone());
        }
        let data = RunData {
            owner: mark.owner.clone(),
            ..RunData::default()
        };
        let created = mark.created.unwrap_or_else(SystemTime::now);
        Self::new(data.to_run(&mark.run, thread, graph, created))
    }

    pub(super) fn fail(&mut self, error: &Error) {
        let name = match error.kind() {
            ErrorKind::StepLimit => "GraphRecursionError".into(),
            ErrorKind::NotAsked => "UnknownInterruptError".into(),
            kind => format!("{kind:?}Error"),
        };
        self.error = Some(json!({ "error": name, "message": error.to_string() }));
        self.run.status = match error.kind() {
            ErrorKind::Timeout => RunStatus::Timeout,
            _ => RunStatus::Error,
        };
    }

    /// Stores the record of a run that has ended.
    pub(super) async fn save(&self, app: &App, thread: &str, lifetime: Duration) -> Result<()> {
        app.run_store
            .put_for(&[ENDED, thread], &self.run.run_id, self, lifetime)
            .await
    }
}

/// The status of a run that has left its thread in `phase`.
pub(super) fn status_in(phase: Phase) -> RunStatus {
    match phase {
        Phase::Running => RunStatus::Running,
        Phase::Drained | Phase::Queued => RunStatus::Pending,
        Phase::Failed => RunStatus::Error,
        Phase::Cancelled => RunStatus::Interrupted,
        _ => RunStatus::Success,
    }
}

/// The thread's latest run, if the engine began it by itself. Its record is stored only after its
/// end, so until then this stands in.
fn marked_run(app: &App, summary: &Summary) -> Option<RunRecord> {
    let mark = Mark::of(summary).filter(|mark| !mark.is_accepted)?;
    // A mark of release 1 has no time. Its run has a stored record, unless it has been adopted.
    if mark.created.is_none() && !app.adopted_runs.lock().contains_key(&mark.run) {
        return None;
    }
    let mut record = RunRecord::from_mark(app, summary.id(), summary.graph(), &mark);
    record.run.status = status_in(summary.phase());
    record.run.updated_at = timestamp(summary.updated_at());
    let age = summary.updated_at().elapsed().unwrap_or_default();
    let is_kept = record.run.status.is_open() || age < app.limits.run_lifetime;
    is_kept.then_some(record)
}

async fn read_marked_run(app: &App, thread: &str) -> Result<Option<RunRecord>> {
    match app.checkpointer.summary(thread).await {
        Ok(summary) => Ok(summary.and_then(|summary| marked_run(app, &summary))),
        // Nothing runs on such a thread, and it must stay possible to delete it.
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) async fn find_stored(app: &App, thread: &str, id: &str) -> Result<Option<RunRecord>> {
    app.run_store.get(&[ENDED, thread], id).await
}

/// Finds hidden runs too. It reads the store last, because records move there and never back.
pub(super) async fn find_any(app: &App, thread: &str, id: &str) -> Result<Option<RunRecord>> {
    if let Some(accepted) = app.engine.find_run(thread, id).await? {
        return Ok(Some(RunRecord::of(&accepted)));
    }
    let marked = read_marked_run(app, thread).await?;
    let marked = marked.filter(|record| record.run.run_id == id);
    Ok(find_stored(app, thread, id).await?.or(marked))
}

pub(crate) async fn find(app: &App, thread: &ThreadId, id: &str) -> ApiResult<RunRecord> {
    let mut found = None;
    if id.len() <= MAX_ID && !id.contains(char::is_control) {
        found = find_any(app, &thread.key(), id).await?;
    }
    let visible = found.filter(|record| !record.is_hidden);
    visible.ok_or_else(|| ApiError::missing(format_args!("run `{id}`")))
}

/// All runs of a thread, newest first.
pub(crate) async fn list(app: &App, thread: &ThreadId) -> Result<Vec<Run>> {
    let key = thread.key();
    let mut others = HashMap::new();
    if let Some(record) = read_marked_run(app, &key).await? {
        others.insert(record.run.run_id.clone(), record);
    }
    for item in app.run_store.search(&[ENDED, &key]).await? {
        others.insert(item.key().into(), item.value()?);
    }
    let accepted = app.engine.runs(&key).await?;
    for run in &accepted {
        others.remove(run.id());
    }
    let records = others
        .into_values()
        .chain(accepted.iter().map(RunRecord::of));
    let mut runs: Vec<Run> = records
        .filter(|record| !record.is_hidden)
        .map(|record| record.run)
        .collect();
    runs.sort_by(|a, b| a.created_at.cmp(&b.created_at));
    runs.reverse();
    Ok(runs)
}

/// The thread's runs that are pending or running, oldest first.
pub(crate) async fn open_runs(app: &App, thread: &ThreadId) -> Result<Vec<RunRecord>> {
    let key = thread.key();
    let marked = read_marked_run(app, &key).await?;
    let mut open = Vec::from_iter(marked.filter(|record| record.run.status.is_open()));
    let accepted = app.engine.runs(&key).await?;
    open.extend(
        accepted
            .iter()
            .filter(|run| run.ended_at().is_none())
            .map(RunRecord::of),
    );
    Ok(open)
}

/// Removes the record of a run that has ended. What the run wrote to its thread stays.
pub(crate) async fn delete(app: &App, thread: &ThreadId, id: &str) -> ApiResult<()> {
    let key = thread.key();
    let record = find(app, thread, id).await?;
    if record.run.status.is_open() {
        return Err(ApiError::conflict("the run has not ended; cancel it first"));
    }
    if record.is_accepted {
        return Ok(app.engine.forget(&key, id).await?);
    }
    // The thread's mark may still name the run, so an empty record has to hide it.
    let mut tombstone = RunRecord::new(RunData::default().to_run(id, "", "", SystemTime::now()));
    tombstone.run.status = RunStatus::Success;
    tombstone.is_hidden = true;
    Ok(tombstone.save(app, &key, app.limits.run_lifetime).await?)
}

/// Removes what is left of a deleted thread's runs outside the engine.
pub(crate) async fn forget_all(app: &App, thread: &ThreadId) -> Result<()> {
    let key = thread.key();
    app.feeds.forget(&key);
    if let Some(relay) = &app.relay {
        relay.forget(&key);
    }
    for item in app.run_store.search(&[ENDED, &key]).await? {
        app.run_store.delete(&[ENDED, &key], item.key()).await?;
    }
    Ok(())
}
