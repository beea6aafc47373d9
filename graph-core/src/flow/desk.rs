//! Where the tasks of one process leave their requests to one line.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use dashmap::DashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::draft::{Exit, Join};
use super::limit::Limit;
use super::line::{Sleeper, TicketId};
use super::live_ticket::LiveTicket;
use crate::backend::MemoryCheckpointer;
use crate::clock::{Clock, Time};
use crate::error::Result;
use crate::log::InternalLogs;

/// The desks in use, by the address of their checkpointer and by budget.
static DESKS: LazyLock<DashMap<(usize, String), Weak<Desk>>> = LazyLock::new(DashMap::new);

/// Holds the lines of the runs that have no checkpointer.
static PROCESS_LOGS: LazyLock<InternalLogs> =
    LazyLock::new(|| InternalLogs::new(Arc::new(MemoryCheckpointer::new())));

/// How a wait in a line ends.
pub(crate) enum Verdict {
    /// The task holds a permit.
    Admitted,
    /// Its ticket is parked, and it should come back by this time.
    Parked(Time),
    /// The clerk's tokio runtime has shut down, so the task has to ask again.
    Unattended,
}

/// The requests to one line that come through one handle to a database.
///
/// Passes add requests, and a clerk carries them out. Both keep the desk alive. While there is a
/// request, exactly one clerk is at work, unless no tokio runtime is left to run it.
pub(super) struct Desk {
    pub logs: InternalLogs,
    pub budget: String,
    pub period: Option<Duration>,
    /// Whether the line is in this process's memory, where this desk is its only writer.
    pub is_in_memory: bool,
    /// Tells the clerk to look at the requests and the line.
    pub has_work: Arc<Notify>,
    pub requests: Mutex<Requests>,
}

/// What passes have asked for, and the clerk has yet to carry out.
#[derive(Default)]
pub(super) struct Requests {
    /// The tasks that have had no verdict.
    pub waiters: HashMap<TicketId, Waiter>,
    /// The waiters that have no ticket yet, in the order in which they came.
    pub joins: Vec<Join>,
    pub parks: Vec<Park>,
    pub leaves: Vec<Leave>,
    /// How many passes of this desk there are.
    pub passes: usize,
    /// The clock of the task that asked last.
    pub clock: Option<Arc<dyn Clock>>,
    pub has_clerk: bool,
}

pub(super) struct Waiter {
    pub join: Join,
    pub verdict: oneshot::Sender<Result<Verdict>>,
}

/// A waiting task's request to be parked.
pub(super) struct Park {
    pub join: Join,
    pub sleeper: Sleeper,
    /// Under a rate, the task is not parked if its turn comes within this time.
    pub longest: Duration,
}

/// A request to give a ticket back.
pub(super) struct Leave {
    pub join: Join,
    pub exit: Exit,
    /// Kept until the clerk has tried to store this.
    pub guard: Option<LeaveGuard>,
}

/// While this lasts, the ticket of a leave counts as alive and its run does not end.
pub(super) type LeaveGuard = (LiveTicket, TaskTrackerToken);

impl Desk {
    /// The desk for `limit` on `logs` or, with none, in this process's memory.
    pub(super) fn of(limit: &Limit, logs: Option<&InternalLogs>) -> Arc<Self> {
        let is_in_memory = logs.is_none();
        let logs = logs.unwrap_or_else(|| &PROCESS_LOGS);
        let budget = limit.budget();
        let mut entry = DESKS.entry((address(logs), budget.clone())).or_default();
        if let Some(desk) = entry.upgrade() {
            return desk;
        }
        let desk = Arc::new(Self {
            logs: logs.clone(),
            budget,
            period: limit.period,
            is_in_memory,
            has_work: Arc::default(),
            requests: Mutex::default(),
        });
        *entry = Arc::downgrade(&desk);
        desk
    }

    /// Ends the wait of a task, if it still waits.
    pub(super) fn tell(&self, id: TicketId, verdict: Verdict) {
        let waiter = self.requests.lock().waiters.remove(&id);
        if let Some(waiter) = waiter {
            // If the task has just gone, its pass gives the ticket back.
            let _ = waiter.verdict.send(Ok(verdict));
        }
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        let key = (address(&self.logs), std::mem::take(&mut self.budget));
        DESKS.remove_if(&key, |_, desk| desk.strong_count() == 0);
    }
}

/// A desk keeps its checkpointer alive, so no other can have this address meanwhile.
fn address(logs: &InternalLogs) -> usize {
    Arc::as_ptr(logs.checkpointer()).addr()
}
