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
use crate::backend::MemoryCheckpointer;
use crate::clock::{Clock, Time};
use crate::error::Result;
use crate::log::InternalLogs;

/// The desks in use, by the address of their checkpointer and by budget.
static DESKS: LazyLock<DashMap<(usize, String), Weak<Desk>>> = LazyLock::new(DashMap::new);

/// The tickets whose tasks are in this process, each with its desk's bell. It is global, because two
/// graphs on one database have a desk each.
static PRESENT: LazyLock<DashMap<TicketId, Arc<Notify>>> = LazyLock::new(DashMap::new);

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
    pub bell: Arc<Notify>,
    pub requests: Mutex<Requests>,
}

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

pub(super) struct Park {
    pub join: Join,
    pub sleeper: Sleeper,
    /// The longest wait that the task would rather have in place.
    pub longest: Duration,
}

pub(super) struct Leave {
    pub join: Join,
    pub exit: Exit,
    /// Kept until the clerk has tried to store this.
    pub receipt: Option<Receipt>,
}

/// While this lasts, the ticket of a leave counts as alive and its run does not end.
pub(super) type Receipt = (Presence, TaskTrackerToken);

/// While this lasts, its ticket counts as alive.
pub(super) struct Presence {
    id: TicketId,
}

impl Desk {
    /// The desk for `limit` on `logs` or, with none, in this process's memory.
    pub(super) fn of(limit: &Limit, logs: Option<&InternalLogs>) -> Arc<Self> {
        let is_in_memory = logs.is_none();
        let logs = logs.unwrap_or_else(|| &PROCESS_LOGS);
        let budget = limit.budget();
        let mut entry = DESKS.entry((address(logs), budget.clone())).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let desk = Arc::new(Self {
                logs: logs.clone(),
                budget,
                period: limit.period,
                is_in_memory,
                bell: Arc::default(),
                requests: Mutex::default(),
            });
            *entry = Arc::downgrade(&desk);
            desk
        })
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

impl Presence {
    pub(super) fn announce(id: TicketId, desk: &Desk) -> Self {
        PRESENT.insert(id, desk.bell.clone());
        Self { id }
    }

    pub(super) fn exists(id: TicketId) -> bool {
        PRESENT.contains_key(&id)
    }

    /// Rings the desk of a ticket, if that is in this process.
    pub(super) fn ring(id: TicketId) {
        if let Some(bell) = PRESENT.get(&id) {
            bell.notify_one();
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        PRESENT.remove(&self.id);
    }
}

/// A desk keeps its checkpointer alive, so no other can have this address meanwhile.
fn address(logs: &InternalLogs) -> usize {
    Arc::as_ptr(logs.checkpointer()).addr()
}
