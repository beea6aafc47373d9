//! A thread's queue: the runs that were accepted for it, in order, and for a while those that ended.
//!
//! The queue is an internal log beside the thread. Its summary is how engines find it: it has a wake
//! time when one of them has to act, the phase `Running` while a run is started, and `Paused` while
//! runs wait for the thread. It is `Queued` while they only wait for their time or for an engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::by_name::stored_by_name;
use super::run_state::{Ending, RunEvent, RunState, Start};
use crate::checkpoint::Phase;
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{LogState, QUEUE_KIND};
use crate::record::Id;
use crate::value::Value;

/// The most runs that have not ended in one queue, and the most bytes of them.
const MAX_OPEN: usize = 1000;
const MAX_OPEN_SIZE: usize = 128 << 20;

/// Past either of these, the oldest ended runs are forgotten before their time.
const MAX_ENDED: usize = 1000;
const MAX_ENDED_SIZE: usize = 16 << 20;

/// About what a run's records take besides its request and data.
const RUN_OVERHEAD: usize = 512;

/// What an accepted run does if its thread is busy when its time comes.
///
/// A thread is busy while another run is under way or ahead in its queue. For new input, a paused
/// thread is busy too, unless the run may [discard](crate::any::AnyRun::discard_pending) what is pending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IfBusy {
    /// It waits for its turn.
    #[default]
    Enqueue,
    /// It is refused as [`Busy`](crate::ErrorKind::Busy).
    Reject,
    /// It cancels the runs that are ahead of it, and the thread if that is still busy.
    Interrupt,
    /// It does the same, and rolls back the accepted run that was under way.
    RollBack,
}

/// What is fixed when a run is accepted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ticket {
    pub id: Arc<str>,
    pub graph: String,
    pub accepted: Time,
    /// `None` means at once, whatever the clock of the engine that looks.
    pub not_before: Option<Time>,
    pub if_busy: IfBusy,
    pub needs_idle_thread: bool,
    /// The questions that it answers.
    pub questions: Vec<Id>,
    /// The schedule that made it.
    pub schedule: Option<String>,
    /// How long it is remembered after its end.
    pub lifetime: Duration,
}

stored_by_name!(Ticket);

/// One accepted run in a queue, from its acceptance until it is forgotten.
#[derive(Clone, Debug)]
pub(super) struct QueuedRun {
    pub ticket: Arc<Ticket>,
    /// An encoded `StoredRun`. It is dropped when the run ends.
    pub request: Option<Arc<Value>>,
    /// What the caller attached.
    pub data: Arc<Value>,
    pub state: RunState,
}

/// How often the work at one point of a thread has been cut off by the death of its process.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Crashes {
    pub count: u32,
    /// The number of the accepted run, if the work was one.
    pub run: Option<u64>,
    /// The two parts of the thread's tip when the last crash was counted.
    pub records: u64,
    pub writer: u64,
    /// The process that counted it, and went on to try again.
    pub process: u64,
}

stored_by_name!(Crashes);

/// What a queue's log adds up to. At most one of its runs is started at any time.
#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    /// By id, in the order in which they were accepted.
    pub runs: IndexMap<Arc<str>, QueuedRun>,
    /// The highest number that a run has been started with.
    pub last_number: u64,
    /// By schedule, the latest tick that was accepted. This outlasts the tick's run.
    pub ticks: BTreeMap<String, Time>,
    pub crashes: Option<Crashes>,
}

#[derive(Clone)]
pub(super) enum QueueChange {
    Accepted(Arc<Ticket>, Option<Arc<Value>>, Arc<Value>),
    Moved(String, RunState),
    Forgotten(String),
    Ticked(String, Time),
    Crashed(Crashes),
    /// Restores `last_number` in a compacted log.
    Numbered(u64),
}

variants! { QueueChange {
    0 => Accepted(ticket, request, data),
    1 => Moved(id, state),
    2 => Forgotten(id),
    3 => Ticked(schedule, time),
    4 => Crashed(crashes),
    5 => Numbered(number),
} }

impl Ticket {
    pub(super) fn interrupts(&self) -> bool {
        matches!(self.if_busy, IfBusy::Interrupt | IfBusy::RollBack)
    }
}

impl QueuedRun {
    pub(super) fn has_ended(&self) -> bool {
        matches!(self.state, RunState::Ended(_))
    }

    /// Whether its time has come, and it has yet to be started.
    pub(super) fn is_in_line(&self, now: Time) -> bool {
        matches!(self.state, RunState::Waiting | RunState::Blocked)
            && self.ticket.not_before.is_none_or(|time| time <= now)
    }

    /// Whether it has yet to stop what is ahead of it.
    pub(super) fn is_about_to_interrupt(&self, now: Time) -> bool {
        self.ticket.interrupts() && self.state == RunState::Waiting && self.is_in_line(now)
    }

    pub(super) fn has_expired(&self, now: Time) -> bool {
        matches!(&self.state, RunState::Ended(end) if end.time.after(self.ticket.lifetime) <= now)
    }

    fn wake_at(&self) -> Option<Time> {
        match &self.state {
            RunState::Waiting => Some(
                self.ticket
                    .not_before
                    .unwrap_or(self.ticket.accepted.at_once()),
            ),
            RunState::Blocked => None,
            RunState::Started(start) => {
                (start.holder.is_none() || start.stop.is_some()).then_some(start.since.at_once())
            }
            RunState::Ended(end) => {
                // The delay lets one write forget all the runs that ended at about the same time.
                let lifetime = self.ticket.lifetime;
                Some(end.time.after(lifetime).after(lifetime / 8))
            }
        }
    }

    fn size(&self) -> usize {
        let request = self.request.as_ref().map_or(0, |value| value.bytes().len());
        let message = match &self.state {
            RunState::Ended(end) if let Ending::Failed { message, .. } = &end.ending => {
                message.len()
            }
            _ => 0,
        };
        RUN_OVERHEAD + request + self.data.bytes().len() + message
    }
}

impl Queue {
    pub(super) fn started(&self) -> Option<(&QueuedRun, Start)> {
        self.runs.values().find_map(|run| match run.state {
            RunState::Started(start) => Some((run, start)),
            _ => None,
        })
    }

    /// The runs that have not ended.
    pub(super) fn open(&self) -> impl Iterator<Item = &QueuedRun> {
        self.runs.values().filter(|run| !run.has_ended())
    }

    pub(super) fn is_about_to_interrupt(&self, now: Time) -> bool {
        self.open().any(|run| run.is_about_to_interrupt(now))
    }

    pub(super) fn phase(&self) -> Phase {
        if self.started().is_some() {
            Phase::Running
        } else if self.open().any(|run| run.state == RunState::Blocked) {
            Phase::Paused
        } else if self.open().next().is_some() {
            Phase::Queued
        } else {
            Phase::Done
        }
    }
}

impl LogState for Queue {
    const KIND: &str = QUEUE_KIND;

    type Change = QueueChange;

    fn apply(&mut self, change: QueueChange) {
        match change {
            QueueChange::Accepted(ticket, request, data) => {
                let run = QueuedRun {
                    ticket,
                    request,
                    data,
                    state: RunState::Waiting,
                };
                self.runs.insert(run.ticket.id.clone(), run);
            }
            QueueChange::Moved(id, state) => {
                let Some(run) = self.runs.get_mut(id.as_str()) else {
                    return;
                };
                match state {
                    RunState::Started(start) => {
                        self.last_number = self.last_number.max(start.number)
                    }
                    RunState::Ended(_) => run.request = None,
                    RunState::Waiting | RunState::Blocked => {}
                }
                run.state = state;
            }
            QueueChange::Forgotten(id) => {
                self.runs.shift_remove(id.as_str());
            }
            QueueChange::Ticked(schedule, time) => {
                self.ticks.insert(schedule, time);
            }
            QueueChange::Crashed(crashes) => self.crashes = Some(crashes),
            QueueChange::Numbered(number) => self.last_number = number,
        }
    }

    fn to_changes(&self) -> Vec<QueueChange> {
        let mut changes = vec![QueueChange::Numbered(self.last_number)];
        for (id, run) in &self.runs {
            let run = run.clone();
            changes.push(QueueChange::Accepted(run.ticket, run.request, run.data));
            changes.push(QueueChange::Moved(id.to_string(), run.state));
        }
        for (schedule, time) in &self.ticks {
            changes.push(QueueChange::Ticked(schedule.clone(), *time));
        }
        changes.extend(self.crashes.map(QueueChange::Crashed));
        changes
    }

    fn size(&self) -> usize {
        let runs: usize = self.runs.values().map(QueuedRun::size).sum();
        runs + RUN_OVERHEAD * self.ticks.len()
    }

    fn wake_at(&self) -> Option<Time> {
        self.runs.values().filter_map(QueuedRun::wake_at).min()
    }

    fn phase_after(&self, changes: &[QueueChange]) -> Phase {
        let mut after = self.clone();
        for change in changes {
            after.apply(change.clone());
        }
        after.phase()
    }
}

/// A queue as it will be after one write, with the changes that make up that write.
pub(super) struct Draft {
    pub queue: Queue,
    pub changes: Vec<QueueChange>,
    pub now: Time,
}

impl Draft {
    /// Begins a write, which first of all forgets the ended runs that are too old or too many.
    pub(super) fn new(queue: &Queue, now: Time) -> Self {
        let mut draft = Self {
            queue: queue.clone(),
            changes: Vec::new(),
            now,
        };
        let mut size = 0;
        let newest_first = queue.runs.values().rev().filter(|run| run.has_ended());
        for (newer, run) in newest_first.enumerate() {
            if run.has_expired(now) || newer >= MAX_ENDED || size > MAX_ENDED_SIZE {
                draft.push(QueueChange::Forgotten(run.ticket.id.to_string()));
            }
            size += run.size();
        }
        draft
    }

    pub(super) fn push(&mut self, change: QueueChange) {
        self.queue.apply(change.clone());
        self.changes.push(change);
    }

    /// Adds a run at the end, unless the queue is full or an earlier run answers the same question.
    pub(super) fn accept(&mut self, run: &QueuedRun) -> Result<()> {
        let mut size = run.size();
        for (earlier, other) in self.queue.open().enumerate() {
            size += other.size();
            if earlier + 1 >= MAX_OPEN || size > MAX_OPEN_SIZE {
                let mebibytes = MAX_OPEN_SIZE >> 20;
                let message = format!(
                    "its queue is full; the limits are {MAX_OPEN} runs and {mebibytes} MiB"
                );
                return Err(Error::new(ErrorKind::Full, message));
            }
            let answered = &other.ticket.questions;
            if let Some(id) = run.ticket.questions.iter().find(|id| answered.contains(id)) {
                let message = format!(
                    "the run `{}` already answers question {id}",
                    other.ticket.id
                );
                return Err(Error::new(ErrorKind::NotAsked, message));
            }
        }
        let run = run.clone();
        self.push(QueueChange::Accepted(run.ticket, run.request, run.data));
        Ok(())
    }

    /// Moves a run on, and returns whether the event applied to it.
    pub(super) fn apply_event(&mut self, id: &str, event: RunEvent) -> bool {
        let run = self.queue.runs.get(id);
        let Some(state) = run.and_then(|run| run.state.next(event, self.now)) else {
            return false;
        };
        self.push(QueueChange::Moved(id.into(), state));
        true
    }
}
