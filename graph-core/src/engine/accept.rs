//! Accepting a run: checking it, and writing it to its thread's queue.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use serde_json::Value as Json;
use tokio::sync::oneshot;

use super::accepted::AcceptedRun;
use super::agenda::Assignment;
use super::job::{Job, Subject};
use super::plan::{Availability, PlanInput, plan};
use super::queue::{Draft, IfBusy, QueueChange, QueuedRun, Ticket};
use super::run_state::{Holder, RunState};
use super::setup::Engine;
use super::stored_run::StoredRun;
use super::turn::ThreadAndQueue;
use crate::any::{AnyGraph, AnyRun};
use crate::checkpoint::check_thread_id;
use crate::clock::Time;
use crate::control::StopRequest;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Id;
use crate::value::Value;

/// The most bytes of one run's input, options and data together.
const MAX_RUN: usize = 32 << 20;

/// The most bytes in a run's id.
const MAX_ID: usize = 255;

/// A run on its way to an engine. Awaiting it stores the run, and returns once that is durable.
///
/// ```
/// # use stepgraph::*; use std::time::Duration;
/// # async fn remind(engine: Engine) -> Result<()> {
/// let thread = engine.get("reminders")?.thread("ada");
/// let run = thread.start(serde_json::json!({ "text": "Call back" }));
/// engine.accept(run).id("request-17").after(Duration::from_secs(3600)).await?;
/// # Ok(()) }
/// ```
#[must_use = "a run is not accepted until this is awaited"]
pub struct Accept {
    engine: Engine,
    run: AnyRun,
    options: AcceptOptions,
}

debug_by_name!(Accept);

/// What is said about a run besides what it is to do.
#[derive(Default)]
pub(super) struct AcceptOptions {
    pub id: Option<String>,
    pub not_before: Option<Time>,
    pub if_busy: IfBusy,
    pub data: Json,
    pub max_open: Option<usize>,
    /// The schedule that makes the run, and the time of its tick.
    pub tick: Option<(String, Time)>,
}

/// A run that has been checked, and is ready to be written.
#[derive(Clone)]
struct Submission {
    job: Job,
    run: QueuedRun,
    max_open: Option<usize>,
    tick: Option<(String, Time)>,
}

impl Engine {
    /// Takes `run` to be carried out exactly once, by this engine or another, now or later.
    ///
    /// It takes a typed [`Run`](crate::Run) or an [`AnyRun`], and the engine's graph of the same name
    /// does the work. Input is stored as JSON. A run without a thread gets a new one.
    ///
    /// What can be known to be wrong is refused now: input that does not fit, an answer to a
    /// question that is not pending, and an option that cannot be stored, such as a context.
    pub fn accept(&self, run: impl Into<AnyRun>) -> Accept {
        Accept {
            engine: self.clone(),
            run: run.into(),
            options: AcceptOptions::default(),
        }
    }

    /// Writes a run to its thread's queue. Returns `None` for a tick that was accepted long ago.
    pub(super) async fn submit(
        &self,
        graph: &AnyGraph,
        thread: &str,
        run: &StoredRun,
        options: AcceptOptions,
    ) -> Result<Option<AcceptedRun>> {
        let submission = self.make_submission(graph, thread, run, options)?;
        if let Some(accepted) = self.try_start(graph, &submission)
            && let Ok(result) = accepted.await
        {
            return result;
        }
        // If the engine was dropped while it wrote, the run's id keeps it from being stored twice.
        let seen = self.enqueue(&submission, None).await?;
        Ok(submission.find_in(&seen))
    }

    fn make_submission(
        &self,
        graph: &AnyGraph,
        thread: &str,
        run: &StoredRun,
        options: AcceptOptions,
    ) -> Result<Submission> {
        check_thread_id(thread)?;
        let id = options.id.unwrap_or_else(|| Id::random().to_string());
        if id.is_empty() || id.len() > MAX_ID {
            return Err(Error::usage(format!("a run's id has 1 to {MAX_ID} bytes")));
        }
        let (request, data) = encode_run(run, &options.data)?;
        let now = self.now();
        let ticket = Ticket {
            id: id.into(),
            graph: graph.name().into(),
            accepted: now,
            not_before: options.not_before.filter(|time| *time > now),
            if_busy: options.if_busy,
            needs_idle_thread: run.needs_idle_thread(),
            questions: run.questions(),
            schedule: options.tick.as_ref().map(|(schedule, _)| schedule.clone()),
            lifetime: self.settings.run_lifetime,
        };
        Ok(Submission {
            job: Job::new(Subject::Thread, graph.name(), thread),
            run: QueuedRun {
                ticket: Arc::new(ticket),
                request: Some(Arc::new(request)),
                data: Arc::new(data),
                state: RunState::Waiting,
            },
            max_open: options.max_open,
            tick: options.tick,
        })
    }

    /// If this engine has room now, has one job both accept the run and carry it out. The run is
    /// then started in the write that accepts it, which saves a write and wakes no other engine.
    fn try_start(
        &self,
        graph: &AnyGraph,
        submission: &Submission,
    ) -> Option<oneshot::Receiver<Result<Option<AcceptedRun>>>> {
        let board = self.board()?;
        let is_draining = self.settings.control.is_requested(StopRequest::Drain);
        if is_draining || submission.run.ticket.not_before.is_some() {
            return None;
        }
        let assignment = board.agenda.lock().start_now(&submission.job)?;
        let (sender, receiver) = oneshot::channel();
        let engine = self.clone();
        let graph = graph.clone();
        let submission = submission.clone();
        let work = |assignment: Assignment| async move {
            let written = engine.enqueue(&submission, Some(engine.shared.me)).await;
            let reply = written.as_ref().map(|seen| submission.find_in(seen));
            // The run goes on even if its caller has left.
            let _ = sender.send(reply.map_err(Error::clone));
            drop(submission);
            // After an error the turn looks for itself, since the write may have landed all the same.
            engine.take_turn(&graph, &assignment, written.ok()).await
        };
        board.spawn(assignment, work);
        Some(receiver)
    }

    async fn enqueue(
        &self,
        submission: &Submission,
        starter: Option<Holder>,
    ) -> Result<ThreadAndQueue> {
        let job = &submission.job;
        let thread = self.checkpointer().summary(&job.id).await?;
        if let Some(thread) = &thread {
            let checked = thread.check_graph(&job.graph);
            checked.map_err(|error| error.in_thread(&job.id))?;
        }
        let plan_input = PlanInput {
            thread: thread.as_ref(),
            availability: Availability::of(thread.as_ref()),
            starter,
            watches_thread: false,
        };
        let (queue, ()) = self
            .change_queue(job, |draft| submission.add_to(draft, plan_input))
            .await?;
        Ok(ThreadAndQueue { thread, queue })
    }
}

impl Submission {
    fn add_to(&self, draft: &mut Draft, plan_input: PlanInput<'_>) -> Result<()> {
        let id = &self.run.ticket.id;
        if draft.queue.runs.contains_key(id) {
            return Ok(());
        }
        if let Some((schedule, time)) = &self.tick {
            if draft.queue.ticks.get(schedule) >= Some(time) {
                return Ok(());
            }
            draft.push(QueueChange::Ticked(schedule.clone(), *time));
        }
        if let Some(limit) = self.max_open
            && draft.queue.open().count() >= limit
        {
            let message = format!("too many runs are waiting; the limit is {limit}");
            return Err(Error::new(ErrorKind::Full, message));
        }
        draft.accept(&self.run)?;
        plan(draft, plan_input);
        if draft.queue.runs.get(id).is_some_and(QueuedRun::has_ended) {
            return Err(Error::new(
                ErrorKind::Busy,
                "is busy, and the run may not wait",
            ));
        }
        Ok(())
    }

    fn find_in(&self, seen: &ThreadAndQueue) -> Option<AcceptedRun> {
        let run = seen.queue.runs.get(&self.run.ticket.id)?;
        Some(AcceptedRun::new(&self.job.id, run))
    }
}

/// Encodes a run and its data, and refuses them if they are too large or too deeply nested.
pub(super) fn encode_run(run: &StoredRun, data: &Json) -> Result<(Value, Value)> {
    let request = Value::encode(run).map_err(|error| error.with_subject("the run"))?;
    let data = Value::encode(data).map_err(|error| error.with_subject("the run's data"))?;
    let size = request.bytes().len() + data.bytes().len();
    if size > MAX_RUN {
        let message = format!("the run takes {size} bytes; the limit is {MAX_RUN}");
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok((request, data))
}

impl Accept {
    /// Names the run; the default is random. While the thread remembers a run with this id,
    /// accepting another changes nothing and returns the earlier one.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.options.id = Some(id.into());
        self
    }

    /// Has the run begin no sooner than `time`. Until then it holds up no other run.
    pub fn at(mut self, time: SystemTime) -> Self {
        self.options.not_before = Some(time.into());
        self
    }

    /// Has the run begin no sooner than `delay` from now.
    pub fn after(mut self, delay: Duration) -> Self {
        self.options.not_before = Some(self.engine.now().after(delay));
        self
    }

    /// What to do if the thread is busy when the run's time comes. By default the run waits.
    pub fn if_busy(mut self, policy: IfBusy) -> Self {
        self.options.if_busy = policy;
        self
    }

    /// Refuses the run as [`Full`](ErrorKind::Full) if the thread has this many that have not ended.
    pub fn max_open(mut self, runs: usize) -> Self {
        self.options.max_open = Some(runs);
        self
    }

    /// Attaches a value, which [`AcceptedRun::data`] gives back. The engine makes no use of it.
    pub fn data(mut self, data: Json) -> Self {
        self.options.data = data;
        self
    }

    async fn store(self) -> Result<AcceptedRun> {
        let Self {
            engine,
            run,
            options,
        } = self;
        let graph = engine.get(run.graph_name())?;
        let thread = match &run.request.thread {
            Some(id) => id.to_string(),
            None => Id::random().to_string(),
        };
        check_thread_id(&thread)?;
        let stored = match StoredRun::new(graph, run.request).await {
            Ok(stored) => stored,
            Err(error) => {
                // An answer that is sent again finds its question answered, by its own first copy.
                let earlier = match &options.id {
                    Some(id) => engine.find_run(&thread, id).await?,
                    None => None,
                };
                return earlier.ok_or(error);
            }
        };
        let accepted = engine.submit(graph, &thread, &stored, options).await?;
        accepted
            .ok_or_else(|| Error::damaged("the run is missing from its queue").in_thread(&thread))
    }
}

impl IntoFuture for Accept {
    type Output = Result<AcceptedRun>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.store())
    }
}
