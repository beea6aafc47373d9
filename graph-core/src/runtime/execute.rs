//! A run from its claim to its stop.

use tracing::Instrument;
use tracing::field::Empty;

use super::claim::Claimed;
use super::driver::{Driver, Halt};
use super::loaded::LoadedThread;
use super::request::RunRequest;
use super::status::Status;
use crate::clock::Time;
use crate::control::{Control, StopRequest};
use crate::error::Result;
use crate::log::{DroppedRun, LiveRun, Wanted};
use crate::node::{Pause, RunEnv};
use crate::record::{Record, RunFailure, Stop};
use crate::state::State;

/// Carries out a request, and returns the thread as the run leaves it.
///
/// If this future is dropped, the run's tasks stop and the thread stays as a crash would leave it.
pub(super) async fn execute<S: State>(request: RunRequest<S>) -> Result<Status<S>> {
    let thread = request.thread.clone();
    let span = tracing::info_span!(
        "run",
        graph = request.graph.name(),
        thread = thread.as_deref(),
        otel.status_code = Empty,
        "error.type" = Empty,
    );
    let logs = request.graph.services.logs.as_ref();
    let owner = logs.map(|logs| logs.checkpointer().owner());
    let mut unfinished = AnnounceOnDrop(owner.zip(thread.as_deref()));
    let result = claim_and_run(request).instrument(span.clone()).await;
    unfinished.0 = None;
    let result = result.inspect_err(|error| error.record_in(&span));
    result.map_err(|error| match &thread {
        Some(thread) => error.in_thread(thread),
        None => error,
    })
}

/// Tells this process's engines if a run's future is dropped, which no write would tell them.
///
/// It holds the checkpointer's owner and the thread of a stored run, until the run has ended.
struct AnnounceOnDrop<'a>(Option<(u64, &'a str)>);

impl Drop for AnnounceOnDrop<'_> {
    fn drop(&mut self) {
        // An engine that was told of its own panics would repeat them without a delay.
        if let Some((owner, thread)) = self.0
            && !std::thread::panicking()
        {
            let thread = thread.into();
            DroppedRun { owner, thread }.announce();
        }
    }
}

async fn claim_and_run<S: State>(mut request: RunRequest<S>) -> Result<Status<S>> {
    let control = Control::new();
    // The run counts as alive before its claim is written, so nobody can take it for a dead one.
    let _live = request
        .is_stored()
        .then(|| LiveRun::register(request.options.writer, control.clone()));
    let mut driver = match request.claim(&control).await? {
        Claimed::Run(driver) => driver,
        Claimed::NothingToDo(thread) => return Status::new(&request.graph.topology, *thread),
    };
    if request.runs_nodes() {
        let stop = drive_or_clean_up(&mut driver).await;
        write_stop(&mut driver, stop).await?;
    }
    close(&request, *driver)
}

/// When this returns, none of the run's tasks is left.
async fn drive_or_clean_up<S: State>(driver: &mut Driver<S>) -> Result<Stop> {
    let env = driver.env().clone();
    if !env.is_cancelling() {
        let stop = tokio::select! {
            biased;
            stop = drive_to_stop(driver) => stop,
            () = env.until_requested(StopRequest::Cancel) => Ok(Stop::Cancelled),
        };
        end_tasks(driver).await;
        if !matches!(stop, Ok(Stop::Cancelled)) {
            return stop;
        }
        env.journal.append(Record::Cancel(env.now()))?;
        env.begin_cancelling();
        driver.restart_for_cleanup();
    }
    let stop = Box::pin(clean_up(driver)).await;
    end_tasks(driver).await;
    stop
}

async fn end_tasks<S: State>(driver: &mut Driver<S>) {
    driver.end_dropped_attempt();
    let spawned = &driver.env().spawned;
    spawned.close();
    spawned.wait().await;
}

/// Cancels the thread's children, and then has the root graph unwind and clean up.
async fn clean_up<S: State>(driver: &mut Driver<S>) -> Result<Stop> {
    let env = driver.env().clone();
    let children = env
        .journal
        .with_execution(|execution| execution.children_to_cancel.clone());
    if let Some(logs) = &env.logs
        && !children.is_empty()
    {
        // If this run was cancelled because another has taken the thread over, it learns so here.
        env.journal.flush().await?;
        for child in &children {
            let parent = env.journal.header().as_parent_of(child);
            logs.cancel_child(parent, child, env.now()).await?;
        }
    }
    match drive_to_stop(driver).await? {
        Stop::Done => Ok(Stop::Cancelled),
        stop => Ok(stop),
    }
}

/// Drives the root graph, and drives it again for as long as its pauses end by themselves.
async fn drive_to_stop<S: State>(driver: &mut Driver<S>) -> Result<Stop> {
    let env = driver.env().clone();
    loop {
        let halt = if env.is_cancelling() {
            Box::pin(driver.unwind()).await?
        } else {
            driver.drive().await?
        };
        match halt {
            Halt::Done => return Ok(Stop::Done),
            Halt::Paused(Pause::Drained) => return Ok(requested_stop(&env)),
            Halt::Paused(Pause::Waiting) => {}
        }
        let mut now = env.now();
        if let Some(time) = timer_to_await_in_place(&env) {
            if !env.sleep_unless_drained(time).await {
                return Ok(requested_stop(&env));
            }
            now = env.now().max(time);
        }
        // A signal may have come, or a deadline passed, while other tasks were still at work.
        let wanted = env
            .journal
            .with_progress(|progress| Wanted::by_pending(progress, true));
        let arrivals = env.read_arrivals(wanted).await?;
        if !env.journal.end_waits(&arrivals, now)? {
            return Ok(Stop::Paused);
        }
    }
}

/// Nobody could wake a run that is not stored, so one that waits only for timers does so in place.
fn timer_to_await_in_place(env: &RunEnv) -> Option<Time> {
    if env.journal.is_stored() {
        return None;
    }
    env.journal.with_progress(|progress| {
        if progress.has_pending_question() {
            None
        } else {
            progress.wake_at()
        }
    })
}

/// The stop of a run that has been asked to start no more work.
fn requested_stop(env: &RunEnv) -> Stop {
    if env.is_requested(StopRequest::Cancel) {
        Stop::Cancelled
    } else {
        Stop::Drained
    }
}

/// Makes the run's last write, and sends the events that waited for it.
///
/// It returns the run's error, if there was one. But if the write fails, that error is returned
/// instead, because the run's own was then not recorded.
async fn write_stop<S: State>(driver: &mut Driver<S>, stop: Result<Stop>) -> Result<()> {
    let env = driver.env().clone();
    let record = match &stop {
        Ok(stop) => stop.clone(),
        Err(error) => Stop::Failed(RunFailure::new(error)),
    };
    let appended = env.journal.append_stop(record, || env.now());
    let flushed = env.journal.flush().await;
    appended?;
    flushed?;
    tell_parent(&env).await;
    // A reader that has stopped reading must not keep a cancelled run from ending.
    tokio::select! {
        biased;
        () = driver.send_events() => {}
        () = env.until_requested(StopRequest::Cancel) => {}
    }
    stop?;
    Ok(())
}

/// If the thread is a child that has ended, tells its parent. Should that fail, an engine does it.
async fn tell_parent(env: &RunEnv) {
    if let Some(logs) = &env.logs
        && let Some(summary) = env.journal.summary_if_child()
        && let Err(error) = Box::pin(logs.report_end(&summary, env.now())).await
    {
        tracing::warn!(%error, "the parent has not been told yet");
    }
}

/// Closes the journal, and caches the thread for its next run.
fn close<S: State>(request: &RunRequest<S>, driver: Driver<S>) -> Result<Status<S>> {
    let env = driver.env().clone();
    let (position, mut execution) = env.journal.close();
    // A journal with no checkpointer is given no commits, so it has not counted the supersteps.
    execution.step = driver.step;
    let thread = LoadedThread {
        position,
        execution,
        state: driver.state,
        machine: Ok(driver.machine),
        needs_snapshot: false,
    };
    let graph = &request.graph;
    if env.journal.is_stored() {
        graph.cache.put(&env.thread, thread.clone());
        if thread.position.summary.wake.is_some() {
            graph.services.timer_set.notify_waiters();
        }
    }
    let unread = std::mem::take(&mut *env.unread.lock());
    Status::after_run(&graph.topology, thread, unread)
}
