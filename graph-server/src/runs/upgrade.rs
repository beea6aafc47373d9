//! Takes over the runs that release 1 had accepted, before the engine starts.
//!
//! Release 1 kept each open run in the store. One that has not begun is given to the engine under its
//! own id, and then removed, so a second replica or a second start changes nothing. One that has begun
//! is *adopted*: the engine recovers its thread like any other, the thread's [`Mark`] names the run,
//! and the stored run stays until it ends, to give each replica its options.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use stepgraph::{AnyGraph, CheckpointId, Control, Durability, ErrorKind, Result, Summary, Tip};

use super::entry::{Entry, Settings, make_run};
use super::record::{RunRecord, find_stored, status_in};
use super::result::{read_status, read_values};
use super::temporary;
use crate::app::App;
use crate::objects::{Object, Run, RunStatus};
use crate::owner::ThreadId;
use crate::run_data::{Mark, RunData};
use crate::trace::TraceHeaders;

/// The namespaces of open runs, and of the whole of those that are large. Each has one for each thread.
const OPEN: &str = "open";
const LARGE: &str = "large";
const INTERRUPT: [&str; 2] = ["cancel", "interrupt"];
const ROLLBACK: [&str; 2] = ["cancel", "rollback"];

/// How long to wait for another replica that is cancelling the same run.
const RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
struct OldRun {
    run: Run,
    thread: ThreadId,
    entry: OldEntry,
    #[serde(default)]
    options: OldOptions,
    /// Added by the upgrade, since the mark names the run only until the thread's next one.
    #[serde(default)]
    has_begun: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldEntry {
    Start(Json),
    Proceed {
        resume: Vec<Json>,
        update: Option<Json>,
        go_to: Vec<String>,
    },
    Wake,
    Recover,
    Large,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldOptions {
    checkpoint: Option<CheckpointId>,
    before: Vec<String>,
    after: Vec<String>,
    step_limit: Option<u64>,
    durability: Durability,
    strict: bool,
    modes: Vec<String>,
    subgraphs: bool,
    configurable: Object,
    context: Json,
    temporary: bool,
    trace: TraceHeaders,
}

impl OldRun {
    fn data(&self) -> RunData {
        let options = &self.options;
        // Release 1 stored the names of events.
        let rename = |mode: &String| {
            if mode == "messages" {
                "messages-tuple".into()
            } else {
                mode.clone()
            }
        };
        RunData {
            owner: self.thread.owner.clone(),
            assistant_id: Some(self.run.assistant_id.clone()),
            metadata: self.run.metadata.clone(),
            strategy: self.run.multitask_strategy,
            modes: options.modes.iter().map(rename).collect(),
            subgraphs: options.subgraphs,
            configurable: options.configurable.clone(),
            context: options.context.clone(),
            temporary: options.temporary,
            trace: options.trace.clone(),
            created_at: Some(self.run.created_at.clone()),
            ..RunData::default()
        }
    }
}

pub(crate) async fn upgrade(app: &App) -> Result<()> {
    let mut open = Vec::new();
    for item in app.run_store.search(&[OPEN]).await? {
        let old: OldRun = item.value()?;
        open.push((old.run.created_at, old.run.run_id, old.thread.key()));
    }
    open.sort();
    for (_, id, thread) in open {
        take_over_when_free(app, &thread, &id).await?;
    }
    Ok(())
}

/// Only a failure of the database is returned, and stops the server's start.
async fn take_over_when_free(app: &App, thread: &str, id: &str) -> Result<()> {
    while let Err(error) = take_over(app, thread, id).await {
        match error.kind() {
            ErrorKind::Busy => tokio::time::sleep(RETRY_DELAY).await,
            ErrorKind::Storage => return Err(error),
            _ => {
                // The run stays stored, for a start after its thread has been repaired.
                tracing::error!(%error, run = id, "cannot take over a run of release 1");
                break;
            }
        }
    }
    Ok(())
}

/// Reads a stored run, unless it is gone. If its thread's mark names it, notes that it has begun.
async fn read_old_run(
    app: &App,
    thread: &str,
    id: &str,
    is_marked: bool,
) -> Result<Option<OldRun>> {
    let Some(mut stored) = app.run_store.get::<Json>(&[OPEN, thread], id).await? else {
        return Ok(None);
    };
    if is_marked {
        stored["has_begun"] = json!(true);
        app.run_store.put(&[OPEN, thread], id, &stored).await?;
    }
    let has_begun = stored["has_begun"] == true;
    let whole = app.run_store.get::<OldRun>(&[LARGE, thread], id).await?;
    let old = whole.or(OldRun::deserialize(stored).ok());
    Ok(old.map(|old| OldRun { has_begun, ..old }))
}

/// Gives one run to the engine, adopts it, or stores it as ended.
async fn take_over(app: &App, thread: &str, id: &str) -> Result<()> {
    // The thread is read first. If another replica's engine has moved it on, that replica has
    // already removed the stored run or noted that it had begun.
    let summary = app.checkpointer.summary(thread).await?;
    let marked = summary.filter(|summary| Mark::of(summary).is_some_and(|mark| mark.run == id));
    let Some(old) = read_old_run(app, thread, id, marked.is_some()).await? else {
        return Ok(());
    };

    // Release 1 stored a run as ended before it removed it.
    if find_stored(app, thread, id).await?.is_some() {
        if old.options.temporary {
            app.archive.delete(thread).await?;
        }
        return remove(app, thread, id).await;
    }
    let is_rolled_back = app.run_store.item(&ROLLBACK, id).await?.is_some();
    let is_cancelled = is_rolled_back || app.run_store.item(&INTERRUPT, id).await?.is_some();
    let mut record = RunRecord::new(old.run.clone());
    record.run.status = RunStatus::Interrupted;
    record.is_hidden = is_rolled_back;
    match (app.engine.get(&old.run.assistant_id), &marked) {
        (Err(error), _) => record.fail(&error),
        (Ok(graph), Some(summary)) if is_cancelled => {
            cancel(app, graph, &old, summary, is_rolled_back).await?
        }
        (Ok(_), Some(summary)) if status_in(summary.phase()).is_open() => {
            let data = old.data();
            app.adopted_runs.lock().insert(id.into(), (old.run, data));
            return Ok(());
        }
        (Ok(graph), Some(summary)) => {
            let status = read_status(&graph.thread(thread)).await?;
            record.run.status = status_in(summary.phase());
            record.checkpoint = status.checkpoint();
            if let Some(message) = status.error() {
                record.fail(&stepgraph::Error::new(ErrorKind::Node, message));
            }
        }
        (Ok(_), None) if is_cancelled => {}
        (Ok(_), None) if old.has_begun => record.run.status = RunStatus::Success,
        (Ok(graph), None) => match accept(app, graph, &old).await {
            Ok(()) => return remove(app, thread, id).await,
            Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
            Err(error) => record.fail(&error),
        },
    }
    if old.options.temporary {
        record.values = Some(read_values(app, thread, &record).await?);
        temporary::delete_thread(app, thread, &record).await?;
    } else {
        record.save(app, thread, app.limits.run_lifetime).await?;
    }
    remove(app, thread, id).await
}

async fn accept(app: &App, graph: &AnyGraph, old: &OldRun) -> Result<()> {
    let thread = old.thread.key();
    let id = &old.run.run_id;
    let entry = match &old.entry {
        OldEntry::Start(input) => Entry::Input(input.clone()),
        OldEntry::Proceed {
            resume,
            update,
            go_to,
        } => Entry::Command {
            resume: resume.first().cloned(),
            update: update.clone(),
            go_to: go_to.clone(),
        },
        // The engine does the first two by itself. The last lacks its input only if another replica
        // has just removed the run.
        OldEntry::Wake | OldEntry::Recover | OldEntry::Large => return Ok(()),
    };
    let options = &old.options;
    let settings = Settings {
        checkpoint: options.checkpoint,
        pause_before: options.before.clone(),
        pause_after: options.after.clone(),
        step_limit: options.step_limit.unwrap_or(app.limits.steps),
        durability: options.durability,
        strict_resume: options.strict,
        concurrency: None,
    };
    let data = old.data();
    match make_run(graph, Some(&thread), entry, settings, &data).await {
        // Release 1 applied the strategy when it accepted the run, so now the run only waits its turn.
        Ok(run) => {
            app.engine.accept(run).id(id).data(data.to_json()).await?;
            Ok(())
        }
        // An answer finds its question gone if another replica has carried it out meanwhile.
        Err(error) => match app.engine.find_run(&thread, id).await? {
            Some(_) => Ok(()),
            None => Err(error),
        },
    }
}

/// Carries out a request to stop a run that had begun. A run that is cancelled from the start gives
/// the undos and the clean-up node the owner's context and store.
async fn cancel(
    app: &App,
    graph: &AnyGraph,
    old: &OldRun,
    summary: &Summary,
    rolls_back: bool,
) -> Result<()> {
    let thread = summary.id();
    if status_in(summary.phase()).is_open() {
        let control = Control::new();
        control.cancel();
        let run = graph
            .thread(thread)
            .recover()
            .if_unchanged(Some(summary.tip()));
        let run = run.control(&control).context(old.data().call());
        match run.store(old.thread.owner.store(&app.store)?).await {
            Err(error) if error.node().is_none() => return Err(error),
            _ => {}
        }
    }
    if rolls_back {
        roll_back(app, thread, Mark::of(summary).and_then(|mark| mark.before)).await?;
    }
    Ok(())
}

async fn roll_back(app: &App, thread: &str, before: Option<Tip>) -> Result<()> {
    let Some(tip) = before else {
        // Unlike `Archive::delete`, this leaves the runs that wait behind.
        return app.checkpointer.delete(thread).await.map(drop);
    };
    match app.archive.rewind(thread, tip).await {
        // The thread has been pruned, or must keep what it has yet to undo.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Pending) => {
            tracing::warn!(%error, "a run is not rolled back");
            Ok(())
        }
        rewound => rewound,
    }
}

/// Removes release 1's record of an adopted run. Call it once the run's end has been stored.
pub(super) async fn close_if_adopted(app: &App, thread: &str, id: &str) -> Result<()> {
    if app.adopted_runs.lock().remove(id).is_none() {
        return Ok(());
    }
    remove(app, thread, id).await
}

async fn remove(app: &App, thread: &str, id: &str) -> Result<()> {
    for namespace in [[OPEN, thread], [LARGE, thread], INTERRUPT, ROLLBACK] {
        app.run_store.delete(&namespace, id).await?;
    }
    Ok(())
}
