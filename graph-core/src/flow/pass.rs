//! A task's hold on its ticket.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

use super::clerk::Clerk;
use super::desk::{Desk, Leave, Park, Requests, Verdict, Waiter};
use super::draft::{Exit, Join};
use super::limit::Limit;
use super::line::{Sleeper, TicketId};
use super::live_ticket::LiveTicket;
use crate::clock::{Clock, Time};
use crate::error::Result;
use crate::log::InternalLogs;

/// What a line needs of a task and its run.
pub(crate) struct Applicant<'a> {
    /// `None` unless the run is stored.
    pub logs: Option<&'a InternalLogs>,
    pub clock: &'a Arc<dyn Clock>,
    /// What the run waits for before it ends.
    pub spawned: &'a TaskTracker,
    /// The id of its ticket while it is parked, which is the same whenever the task runs.
    pub parked_id: TicketId,
}

/// A place in a line and, once it is admitted, a permit.
///
/// The step or node that waits owns it. Dropping it gives the ticket back, however the task ends, and
/// the run does not end before the clerk has tried to store that.
pub(crate) struct Pass {
    desk: Arc<Desk>,
    join: Join,
    verdict: oneshot::Receiver<Result<Verdict>>,
    exit: Exit,
    /// `None` only during the drop.
    live_ticket: Option<LiveTicket>,
    spawned: TaskTracker,
}

impl Pass {
    pub(crate) fn request(limit: &Limit, applicant: &Applicant<'_>) -> Self {
        let desk = Desk::of(limit, applicant.logs);
        let join = Join {
            id: crate::random::bits(),
            parked_id: applicant.parked_id,
            count: limit.count,
        };
        let (sender, verdict) = oneshot::channel();
        let pass = Self {
            live_ticket: Some(LiveTicket::register(join.id, desk.has_work.clone())),
            spawned: applicant.spawned.clone(),
            desk,
            join,
            verdict,
            exit: Exit::Plain,
        };
        pass.submit(|requests| {
            let verdict = sender;
            requests.waiters.insert(join.id, Waiter { join, verdict });
            requests.joins.push(join);
            requests.passes += 1;
            requests.clock = Some(applicant.clock.clone());
        });
        pass
    }

    /// Waits for the one verdict. Dropping the future does not lose it.
    pub(crate) async fn verdict(&mut self) -> Result<Verdict> {
        let verdict = (&mut self.verdict).await;
        let verdict = verdict.unwrap_or(Ok(Verdict::Unattended))?;
        self.exit = Exit::Plain;
        Ok(verdict)
    }

    /// Asks for the verdict [`Parked`](Verdict::Parked). The clerk ignores that if the task's turn has
    /// come or, under a rate, comes within `longest`.
    pub(crate) fn ask_to_park(&mut self, sleeper: Sleeper, longest: Duration) {
        self.exit = Exit::NotParked;
        let park = Park {
            join: self.join,
            sleeper,
            longest,
        };
        self.submit(|requests| requests.parks.push(park));
    }

    /// Notes that the work starts. Under a rate, that spends the permit. Under a limit on concurrency
    /// the pass is returned, to be held until the work ends.
    pub(crate) fn start(mut self, now: Time) -> Option<Self> {
        if self.desk.period.is_none() {
            return Some(self);
        }
        self.exit = Exit::Started(now);
        None
    }

    /// Has the permit kept for a task that parks until `wake` for another limit.
    pub(crate) fn keep_for(mut self, sleeper: Sleeper, wake: Time) {
        self.exit = Exit::Parked(sleeper, wake);
    }

    fn submit(&self, add: impl FnOnce(&mut Requests)) {
        add(&mut self.desk.requests.lock());
        Clerk::wake_or_spawn(&self.desk);
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let run_token = self.spawned.token();
        let leave = Leave {
            join: self.join,
            exit: std::mem::replace(&mut self.exit, Exit::Plain),
            guard: self.live_ticket.take().map(|ticket| (ticket, run_token)),
        };
        self.submit(|requests| {
            requests.waiters.remove(&leave.join.id);
            requests.leaves.push(leave);
            requests.passes -= 1;
        });
    }
}
