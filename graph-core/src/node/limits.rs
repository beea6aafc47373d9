//! Taking the limits of a step or a node, before each attempt at it.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use super::attempt::Attempt;
use super::branches::InFlight;
use super::pause::Pause;
use crate::clock::Time;
use crate::control::StopRequest;
use crate::error::{Error, Result};
use crate::flow::{Applicant, Limit, Pass, Sleeper, TicketId, Verdict, in_taking_order};
use crate::record::{Awaited, Id};

/// How often a waiter asks again to park, if it was told that its turn is near.
const ASK_TO_PARK_EVERY: Duration = Duration::from_secs(1);

/// The permits of one attempt at a step or a node. Dropping them gives them back.
#[derive(Default)]
pub(crate) struct Permits(Vec<Pass>);

/// How the wait for one limit has ended.
enum LimitOutcome {
    Admitted(Pass),
    Parked(Sleeper, Time),
    Drained,
}

impl Permits {
    /// Notes that the work starts now, which is when it counts against a rate.
    pub(crate) fn start(self, attempt: &Attempt) -> Self {
        let passes = self.0.into_iter();
        let held = passes.filter_map(|pass| pass.start(attempt.env().now()));
        Self(held.collect())
    }
}

impl Attempt {
    /// Waits for the limits of the node. The inner error says why the task has to pause instead.
    pub(crate) async fn take_node_limits(
        &self,
        limits: &[Limit],
    ) -> Result<Result<Permits, Pause>> {
        if self.is_parked(None) {
            return Ok(Err(Pause::Waiting));
        }
        let taken = self.take_limits(None, limits).await?;
        let held = limits.iter().filter(|limit| !limit.is_rate());
        self.work.lock().node_budgets = held.map(Limit::budget).collect();
        Ok(taken)
    }

    /// Waits for the limits of a step, or pauses the task. The step is not in flight meanwhile, since
    /// a task that pauses need not wait for it.
    pub(super) async fn take_step_limits<'a>(
        &'a self,
        step: &str,
        limits: &[Limit],
        in_flight: InFlight<'a>,
    ) -> Result<(Permits, InFlight<'a>)> {
        if limits.is_empty() {
            return Ok((Permits::default(), in_flight));
        }
        // An attempt that unwinds has to see the step through, so it neither parks nor heeds a pause.
        let in_flight = self.is_unwinding().then_some(in_flight);
        // To stay parked would pause the node, and so stop another of its steps whose turn has come.
        self.unpark(step)?;
        let taken = Box::pin(self.take_limits(Some(step), limits)).await?;
        let pause = match (taken, self.pause_for_new_work()) {
            (Ok(permits), None) => {
                // A stray clone of the context may have waited beyond the end of its task.
                self.check_not_ended()?;
                return Ok((permits, self.begin_step()));
            }
            (Err(pause), _) | (_, Some(pause)) => pause,
        };
        drop(in_flight);
        self.pause(pause).await
    }

    async fn take_limits(
        &self,
        step: Option<&str>,
        limits: &[Limit],
    ) -> Result<Result<Permits, Pause>> {
        let limits = in_taking_order(limits)?;
        self.check_not_held(&limits)?;
        let mut passes: Vec<Pass> = Vec::new();
        for limit in limits {
            match self.wait_for_limit(step, limit).await? {
                LimitOutcome::Admitted(pass) => passes.push(pass),
                LimitOutcome::Drained => return Ok(Err(Pause::Drained)),
                LimitOutcome::Parked(sleeper, wake) => {
                    self.park(
                        step,
                        sleeper.wait,
                        wake,
                        Awaited::Limit(limit.name().into()),
                    )?;
                    // Without these it would begin again each time, and might never have them all.
                    for pass in passes {
                        pass.keep_for(sleeper.clone(), wake);
                    }
                    return Ok(Err(Pause::Waiting));
                }
            }
        }
        Ok(Ok(Permits(passes)))
    }

    async fn wait_for_limit(&self, step: Option<&str>, limit: &Limit) -> Result<LimitOutcome> {
        let env = self.env();
        let applicant = Applicant {
            logs: env.logs.as_ref(),
            clock: &env.clock,
            spawned: &env.spawned,
            parked_id: self.parked_id(step),
        };
        // A task that parks has one place in a line, so its steps stand in it one after another.
        let _line_lock = match self.longest_wait_in_place() {
            Some(_) => Some(self.line_lock(limit).lock_owned().await),
            None => None,
        };
        // Once one step has parked the task, its wake brings the others back to their limits too.
        let has_parked = self.work.lock().has_parked_at_limit;
        let _held_back = (!has_parked).then(|| self.hold_back_step());
        loop {
            let mut pass = Pass::request(limit, &applicant);
            let sleeper = self.sleeper();
            let verdict = tokio::select! {
                biased;
                verdict = self.verdict(&mut pass, limit, &sleeper) => verdict?,
                () = env.until_requested(StopRequest::Drain) => return Ok(LimitOutcome::Drained),
            };
            match verdict {
                Verdict::Admitted => return Ok(LimitOutcome::Admitted(pass)),
                Verdict::Parked(wake) if !self.has_work_in_flight() => {
                    self.work.lock().has_parked_at_limit = true;
                    return Ok(LimitOutcome::Parked(sleeper, wake));
                }
                // The next request takes the parked ticket up again.
                Verdict::Parked(_) | Verdict::Unattended => {}
            }
        }
    }

    /// Waits for the verdict on `pass`, and asks to park whenever it is time to.
    async fn verdict(&self, pass: &mut Pass, limit: &Limit, sleeper: &Sleeper) -> Result<Verdict> {
        let longest = self.longest_wait_in_place();
        // How long a rate makes one wait is known at once. With concurrency, only waiting tells.
        let mut delay = longest.map(|longest| match limit.is_rate() {
            true => Duration::ZERO,
            false => longest,
        });
        loop {
            tokio::select! {
                biased;
                verdict = pass.verdict() => return verdict,
                () = self.until_idle_after(delay) => {}
            }
            pass.ask_to_park(sleeper.clone(), longest.unwrap_or_default());
            delay = longest.max(Some(ASK_TO_PARK_EVERY));
        }
    }

    /// Returns when `delay` has passed and the task has no work in flight, which parking would cut
    /// off. With no delay, it never does.
    async fn until_idle_after(&self, delay: Option<Duration>) {
        let Some(delay) = delay else {
            return pending().await;
        };
        let env = self.env();
        env.clock.sleep_until(env.now().after(delay).into()).await;
        loop {
            let changed = self.activity.changed.notified();
            if !self.has_work_in_flight() {
                return;
            }
            changed.await;
        }
    }

    /// Refuses a limit that the node, or one around it, holds. It could wait for itself for ever.
    fn check_not_held(&self, limits: &[&Limit]) -> Result<()> {
        for limit in limits {
            let budget = limit.budget();
            let holds_it = |attempt: &&Self| attempt.work.lock().node_budgets.contains(&budget);
            if let Some(holder) = self.self_and_ancestors().find(holds_it) {
                return Err(Error::usage(format!(
                    "the limit `{}` is taken inside the node `{}`, which holds it already",
                    limit.name(),
                    holder.node_path()
                )));
            }
        }
        Ok(())
    }

    fn line_lock(&self, limit: &Limit) -> Arc<tokio::sync::Mutex<()>> {
        let mut work = self.work.lock();
        work.line_locks.entry(limit.budget()).or_default().clone()
    }

    /// The id of the task's ticket while it is parked, by which a later attempt finds its place again.
    fn parked_id(&self, step: Option<&str>) -> TicketId {
        let id = self.stable_id(Some(step.map_or("#node", |_| "#step")));
        TicketId::from_str_radix(&id, 16).unwrap_or_default()
    }

    fn sleeper(&self) -> Sleeper {
        let env = self.env();
        Sleeper {
            thread: env.thread.to_string(),
            graph: env.journal.header().graph.to_string(),
            wait: Id::random(),
        }
    }
}
