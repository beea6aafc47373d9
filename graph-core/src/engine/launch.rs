//! Runs a thread once for the engine: prepares the run, guards against panics, and stops it when the
//! engine or the thread's queue says so.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;

use super::accepted::{AcceptedRun, RunInfo};
use super::agenda::Assignment;
use super::plan::{Availability, PlanInput, plan};
use super::queue::Draft;
use super::setup::Engine;
use crate::any::{AnyGraph, AnyRun, AnyStatus};
use crate::checkpoint::Summary;
use crate::control::{Control, StopRequest};
use crate::error::{Error, Result};

/// A wait for a retry that is longer than this parks the thread, and frees its room in the engine.
const PARK_AFTER: Duration = Duration::from_secs(5);

/// How long to wait before reading a queue again that could not be read.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// One run of one job's thread.
pub(super) struct Launch<'a> {
    engine: &'a Engine,
    assignment: &'a Assignment,
    control: Control,
}

impl<'a> Launch<'a> {
    pub(super) fn new(engine: &'a Engine, assignment: &'a Assignment) -> Self {
        Self {
            engine,
            assignment,
            control: Control::new(),
        }
    }

    /// Carries out an accepted run. `fence` adds the options that the user's `prepare` must not undo.
    pub(super) async fn execute(
        self,
        run: AnyRun,
        info: &RunInfo,
        fence: impl FnOnce(AnyRun) -> AnyRun,
    ) -> Result<AnyStatus> {
        let work = async { fence(self.prepare(run, info)).await };
        self.supervise(work, info.accepted().map(|run| run.id()))
            .await
    }

    /// Does whatever the thread itself needs. Returns the run's outcome, if there was a run.
    pub(super) async fn attend(
        self,
        graph: &AnyGraph,
        continued: Option<&AcceptedRun>,
    ) -> Result<Option<Result<AnyStatus>>> {
        let job = &self.assignment.job;
        let prepare = |run, summary: &Summary| {
            let mut info = RunInfo::new(job, Some(summary), None);
            info.continued = continued.cloned();
            self.prepare(run, &info)
        };
        let thread = graph.thread(&job.id);
        self.supervise(thread.attend(prepare), None).await
    }

    fn prepare(&self, mut run: AnyRun, info: &RunInfo) -> AnyRun {
        run.request.options.park_after.get_or_insert(PARK_AFTER);
        let run = (self.engine.settings.prepare)(run, info);
        run.control(&self.control)
    }

    async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T>>,
        accepted: Option<&str>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            never = self.follow_engine() => match never {},
            never = self.follow_queue(accepted) => match never {},
            result = catch_panic(work) => result.map_err(|error| error.in_thread(&self.assignment.job.id)),
        }
    }

    async fn follow_engine(&self) -> Infallible {
        let engine = &self.engine.settings.control;
        engine.until_requested(StopRequest::Drain).await;
        self.control.drain();
        engine.until_requested(StopRequest::Cancel).await;
        self.control.cancel();
        std::future::pending().await
    }

    async fn follow_queue(&self, accepted: Option<&str>) -> Infallible {
        loop {
            self.assignment.poke.notified().await;
            match self.must_stop(accepted).await {
                Ok(true) => self.control.cancel(),
                Ok(false) => {}
                Err(error) => {
                    tracing::warn!(%error, "cannot tell whether a run was cancelled");
                    tokio::time::sleep(RETRY_DELAY).await;
                    self.assignment.poke.notify_one();
                }
            }
        }
    }

    async fn must_stop(&self, accepted: Option<&str>) -> Result<bool> {
        let job = &self.assignment.job;
        let Some(id) = accepted else {
            let queue = self.engine.read_queue(&job.id).await?;
            return Ok(queue.is_about_to_interrupt(self.engine.now()));
        };
        // Runs whose time has come since this one began must join the line, and may interrupt it.
        let plan_input = PlanInput {
            thread: None,
            availability: Availability::Busy,
            starter: None,
            watches_thread: false,
        };
        let replan = |draft: &mut Draft| {
            plan(draft, plan_input);
            Ok(())
        };
        let (queue, ()) = self.engine.change_queue(job, replan).await?;
        // If another engine has taken the run up, it is for the thread's claim to decide between them.
        Ok(match queue.started() {
            Some((run, start)) => *run.ticket.id != *id || start.stop.is_some(),
            None => true,
        })
    }
}

/// Turns a panic into an error. Loading a thread calls the user's migrations and reducers.
pub(super) async fn catch_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let finished = AssertUnwindSafe(work).catch_unwind().await;
    finished.map_err(Error::from_panic)?
}
