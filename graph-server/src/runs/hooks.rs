//! What the engine calls before and after each run, whoever began it.

use std::sync::{Arc, Weak};
use std::time::SystemTime;

use serde_json::{Value as Json, json};
use stepgraph::any::{AnyEvent, AnyRun, AnyStatus};
use stepgraph::catalog::ChildPrefix;
use stepgraph::engine::RunInfo;
use stepgraph::{Engine, ErrorKind, Phase, Result, Store, Summary};

use super::identity::identify;
use super::record::{RunRecord, status_in};
use super::result::values_of;
use super::{temporary, upgrade};
use crate::app::App;
use crate::objects::{RunStatus, timestamp};
use crate::run_data::{Mark, RunData, TEMPORARY_KEY};
use crate::stream::{Output, Translator};
use crate::trace;
use crate::warnings::warn_of_undeclared_questions;

/// The store of a child whose key names no owner. It must not see the stores of all.
const UNOWNED: &str = "unowned";

/// Has `engine` call the server, which owns it.
pub(crate) fn attach(engine: Engine, app: &Weak<App>) -> Engine {
    let before = app.clone();
    let after = app.clone();
    engine
        .prepare(move |run, info| match before.upgrade() {
            Some(app) => before_run(&app, run, info),
            None => run,
        })
        .on_outcome(move |info, outcome| {
            if let Some(app) = after.upgrade() {
                after_run(&app, info, outcome);
            }
        })
}

fn store_for(app: &App, info: &RunInfo, data: &RunData) -> Result<Store> {
    let is_child = info.summary().and_then(Summary::parent).is_some();
    if is_child && app.authenticator.is_some() && data.owner.0.is_none() {
        return app.store.within(&[UNOWNED]);
    }
    data.owner.store(&app.store)
}

/// Gives a run its owner's store, its mark, its context, and the observer that streams it.
fn before_run(app: &Arc<App>, mut run: AnyRun, info: &RunInfo) -> AnyRun {
    let (mark, data) = identify(app, info);
    // An owner's name has been checked, so it always makes a namespace.
    if let Ok(store) = store_for(app, info, &data) {
        run = run.store(store);
    }
    run = run.context(ChildPrefix::new(data.owner.prefix()));
    // A thread is found by its graph's name without this.
    if let Some(assistant) = data.assistant_id.as_deref()
        && assistant != info.graph()
    {
        run = run.thread_metadata("assistant_id", assistant);
    }
    if data.temporary {
        run = run.thread_metadata(TEMPORARY_KEY, true);
    }
    #[cfg(feature = "webhooks")]
    super::webhook::watch_unless_accepted_here(app, info.thread(), &mark.run, &data);

    let thread_id = data.thread_id(info.thread());
    let writer = app.feeds.begin(info.thread(), &mark.run);
    let output = Output::new(writer, &mark.run, thread_id, &data);
    let has_input = data.request.get("input").is_some_and(Json::is_object);
    let translator = Translator::new(output, thread_id, has_input);
    let topics = translator.topics();
    let mut observer = Observer::new(app, info.graph(), translator);
    run.context(data.call())
        .in_span(trace::run_span(&mark.run, &data.trace))
        .metadata("run_id", mark.run.clone())
        .thread_metadata(Mark::KEY, json!(mark))
        .on_event(&topics, move |event| observer.take(event))
}

/// Lives for as long as an attempt at a run is under way.
struct Observer {
    app: Arc<App>,
    graph: String,
    translator: Translator,
}

impl Observer {
    fn new(app: &Arc<App>, graph: &str, translator: Translator) -> Self {
        app.metrics.running.inc();
        Self {
            app: app.clone(),
            graph: graph.into(),
            translator,
        }
    }

    fn take(&mut self, event: Result<AnyEvent>) {
        let metrics = &self.app.metrics;
        match &event {
            Ok(AnyEvent::Checkpoint { .. }) => metrics.count_checkpoint(&self.graph),
            Ok(AnyEvent::Custom { name, data, .. }) => metrics.count_event(&self.graph, name, data),
            _ => {}
        }
        match event {
            Ok(event) => self.translator.take(event),
            Err(error) => tracing::warn!(%error, "an event cannot be streamed"),
        }
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        self.app.metrics.running.dec();
    }
}

/// Logs and counts the end of a run, stores its record unless the engine keeps it, and ends its stream.
fn after_run(app: &Arc<App>, info: &RunInfo, outcome: Result<AnyStatus>) {
    if outcome
        .as_ref()
        .is_ok_and(|status| status.phase() == Phase::Drained)
    {
        return;
    }
    let (mut mark, data) = identify(app, info);
    let thread = info.thread();
    let writer = app.feeds.resume(thread, &mark.run);
    let began = writer.last().attempt_began();
    mark.created = mark.created.map(|created| created.min(began));
    let mut record = match info.accepted() {
        Some(run) => RunRecord::from_accepted(run, &data),
        None => end_marked_run(
            RunRecord::from_mark(app, thread, info.graph(), &mark),
            &outcome,
        ),
    };
    log_end(info, &record);
    if let (Ok(status), Ok(graph)) = (&outcome, app.engine.get(info.graph())) {
        warn_of_undeclared_questions(graph, &status.questions());
    }
    let took = began.elapsed().unwrap_or_default();
    app.metrics
        .count_ended_run(info.graph(), record.run.status, took);

    let mut output = Output::new(writer, &mark.run, data.thread_id(thread), &data);
    if let Ok(status) = &outcome {
        let sent = app.feeds.find_last(thread, |frame| {
            *frame.run == mark.run && frame.event == "values"
        });
        match send_final_values(app, &mut output, status, sent.is_some()) {
            Ok(values) => record.values = Some(values),
            Err(error) => record.fail(&error),
        }
    }
    if record.is_accepted && !data.temporary {
        return send_end(app, output, record);
    }
    // Clients fetch the run when its stream closes, so the record is stored first.
    let task_app = app.clone();
    let thread = thread.to_owned();
    app.spawn(async move {
        let stored = store_end(&task_app, &thread, &mut record, data.temporary).await;
        send_end(&task_app, output, record);
        stored
    });
}

fn log_end(info: &RunInfo, record: &RunRecord) {
    let run = &record.run.run_id;
    let thread = info.thread();
    let graph = info.graph();
    match &record.error {
        Some(error) => tracing::warn!(
            run,
            thread,
            graph,
            error = error["message"].as_str(),
            "a run failed"
        ),
        None => tracing::info!(run, thread, graph, status = ?record.run.status, "a run ended"),
    }
}

fn end_marked_run(mut record: RunRecord, outcome: &Result<AnyStatus>) -> RunRecord {
    record.run.updated_at = timestamp(SystemTime::now());
    record.run.status = RunStatus::Interrupted;
    match outcome {
        Ok(status) if status.phase() == Phase::Queued => {}
        Ok(status) => {
            record.run.status = status_in(status.phase());
            record.checkpoint = status.checkpoint();
        }
        Err(error) if error.kind() == ErrorKind::Cancelled => {}
        Err(error) => record.fail(error),
    }
    record
}

/// Clients take the state and the interrupts from separate events, the state first.
fn send_final_values(
    app: &App,
    output: &mut Output,
    status: &AnyStatus,
    has_sent_state: bool,
) -> Result<Json> {
    let result = values_of(app, status)?;
    if !has_sent_state {
        let state = status.preview()?;
        output.send("values", "", || state);
    }
    if status.phase() == Phase::Paused {
        let interrupts = result.get("__interrupt__").cloned().unwrap_or(json!([]));
        output.send("updates", "", || json!({ "__interrupt__": interrupts }));
        output.send("values", "", || {
            let mut values = result.clone();
            values["__interrupt__"] = interrupts;
            values
        });
    }
    Ok(result)
}

async fn store_end(
    app: &App,
    thread: &str,
    record: &mut RunRecord,
    is_temporary: bool,
) -> Result<()> {
    if is_temporary {
        temporary::delete_thread(app, thread, record).await?;
    } else {
        // The thread keeps the values.
        let values = record.values.take();
        record.save(app, thread, app.limits.run_lifetime).await?;
        record.values = values;
    }
    upgrade::close_if_adopted(app, thread, &record.run.run_id).await
}

fn send_end(app: &App, mut output: Output, record: RunRecord) {
    // A client that hears of the end may begin another run at once, so the quota is freed first.
    app.open_runs.remove(&record.run.run_id);
    app.update_open_runs_gauge();
    match record.error {
        Some(error) => {
            output.send("error", "", || error.clone());
            output.end(Some(&json!({ "__error__": error })));
        }
        None => output.end(record.values.as_ref()),
    }
}
