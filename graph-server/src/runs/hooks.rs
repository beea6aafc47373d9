//! What the engine calls before and after each run, whoever began it.

use std::sync::{Arc, Weak};
use std::time::SystemTime;

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use stepgraph::any::{AnyEvent, AnyRun, AnyStatus};
use stepgraph::catalog::ChildPrefix;
use stepgraph::engine::RunInfo;
use stepgraph::{Engine, ErrorKind, Phase, Result, Summary};

use super::record::{RunRecord, status_in};
use super::result::values_of;
use super::{temporary, upgrade};
use crate::app::App;
use crate::objects::{RunStatus, timestamp};
use crate::owner::Owner;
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

/// Which run the engine is at, and its data. It gives the same before and after the run.
fn identify(app: &App, info: &RunInfo) -> (Mark, RunData) {
    let accepted = info.accepted();
    let metadata = info.summary().map(Summary::metadata).unwrap_or_default();
    let last_mark = Mark::in_metadata(&metadata);
    let cut_off = if accepted.is_none() && info.is_recovery() {
        last_mark.as_ref().filter(|mark| !mark.is_accepted)
    } else {
        None
    };
    let id = match (accepted, cut_off) {
        (Some(run), _) => run.id().into(),
        (None, Some(mark)) => mark.run.clone(),
        (None, None) => id_at_tip(info),
    };
    let mut data = match accepted {
        Some(run) => RunData::from_json(run.data()),
        None => app
            .adopted_runs
            .lock()
            .get(&id)
            .map(|(_, data)| data.clone())
            .unwrap_or_default(),
    };
    if data.assistant_id.is_none() {
        data.owner = find_owner(app, info.thread(), last_mark.as_ref());
    }
    if let Some(run) = info.continued() {
        let given = RunData::from_json(run.data());
        data.configurable = given.configurable;
        data.context = given.context;
        data.tags = given.tags;
    }
    data.temporary |= metadata.contains_key(TEMPORARY_KEY);
    let created = cut_off
        .and_then(|mark| mark.created)
        .unwrap_or_else(SystemTime::now);
    let mark = Mark {
        run: id,
        owner: data.owner.clone(),
        is_accepted: accepted.is_some(),
        created: accepted.is_none().then_some(created),
        before: None,
    };
    (mark, data)
}

/// The id of a run that the engine begins by itself follows from where the thread stood.
fn id_at_tip(info: &RunInfo) -> String {
    let tip = info.summary().map(Summary::tip);
    let tip = tip
        .map(|tip| (tip.next(), tip.writer()))
        .unwrap_or_default();
    let hash = Sha256::digest(format!("{} {} {}", info.thread(), tip.0, tip.1));
    uuid::Uuid::from_slice(&hash[..16])
        .unwrap_or_default()
        .to_string()
}

/// The owner of a run that no client has asked for is told from its thread's key.
fn find_owner(app: &App, thread: &str, mark: Option<&Mark>) -> Owner {
    let owner = Owner::named_in(thread);
    // Without keys a slash means nothing, unless the thread was made while the server had them.
    if app.authenticator.is_some() || mark.is_some_and(|mark| mark.owner == owner) {
        owner
    } else {
        Owner::default()
    }
}

fn before_run(app: &Arc<App>, mut run: AnyRun, info: &RunInfo) -> AnyRun {
    let (mark, data) = identify(app, info);
    let is_child = info.summary().and_then(Summary::parent).is_some();
    let is_orphan = is_child && app.authenticator.is_some() && data.owner.0.is_none();
    let store = if is_orphan {
        app.store.within(&[UNOWNED])
    } else {
        data.owner.store(&app.store)
    };
    // An owner's name has been checked, so it always makes a namespace.
    if let Ok(store) = store {
        run = run.store(store);
    }
    run = run.context(ChildPrefix::new(data.owner.prefix()));
    // A thread is found by its graph's name without this.
    if let Some(assistant) = data
        .assistant_id
        .as_deref()
        .filter(|id| *id != info.graph())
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
            Ok(AnyEvent::Checkpoint { .. }) => metrics.step(&self.graph),
            Ok(AnyEvent::Custom { name, data, .. }) => metrics.event(&self.graph, name, data),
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
    app.metrics.ended(
        info.graph(),
        record.run.status,
        began.elapsed().unwrap_or_default(),
    );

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
    // Whoever hears of the end must find the room free.
    app.open_runs.remove(&record.run.run_id);
    app.metrics.open.set(app.open_runs.count() as i64);
    match record.error {
        Some(error) => {
            output.send("error", "", || error.clone());
            output.end(Some(&json!({ "__error__": error })));
        }
        None => output.end(record.values.as_ref()),
    }
}
