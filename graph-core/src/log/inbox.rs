//! A thread's inbox: the signals that were sent to it, which of its children have ended, and which
//! of its waits for a limit have got their turn.
//!
//! The inbox is an internal log beside the thread, so a sender never writes to the thread and never
//! disturbs a run. A run takes a signal by writing to the thread alone: its record moves a cursor in
//! the thread's summary. The inbox drops the signal some time later.
//!
//! Whatever is put in makes the inbox *due*, which brings an engine to the thread. The engine settles
//! the inbox only after it has seen the thread at rest with no use for what has come.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use super::log_state::LogState;
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Id, StoredSignal};

/// The most signals, and the most bytes of them, that may wait in one inbox.
const MAX_SIGNALS: usize = 100_000;
const MAX_SIZE: usize = 32 << 20;

/// An inbox remembers the ids of this many signals, and forgets the oldest first.
const MAX_IDS: usize = 100_000;

/// About what a record takes besides a signal's value.
const RECORD_OVERHEAD: usize = 32;

/// By name, the number of the last signal that a thread has taken.
type Cursors = BTreeMap<String, u64>;

/// The state of an inbox's log. Its methods only work out changes, which `InternalLogs` stores.
#[derive(Clone, Default)]
pub(crate) struct Inbox {
    /// By name, oldest first. No list is empty.
    signals: BTreeMap<String, VecDeque<StoredSignal>>,
    /// How many signals there are, taken ones included until they are dropped.
    count: usize,
    /// The bytes of the signals' names and values.
    size: usize,
    /// The number and the time of the latest signal, which may have been dropped.
    last_number: u64,
    last_time: Time,
    /// The hashes of senders' ids, oldest first, and the same as a set.
    ids_in_order: VecDeque<Id>,
    ids: HashSet<Id>,
    ended_children: BTreeSet<String>,
    /// The waits for a limit whose turn has come.
    turns: HashSet<Id>,
    /// Counts the arrivals, so that whoever settles the inbox can tell that none has come meanwhile.
    arrivals: u64,
    /// The time of the first arrival that has not been settled.
    due_since: Option<Time>,
}

#[derive(Clone)]
pub(crate) enum InboxChange {
    Signal(StoredSignal),
    SenderId(Id),
    ChildEnded(String),
    /// Something has arrived at this time.
    Due(Time),
    /// The thread has had its chance to take all that has arrived.
    Settled,
    /// The thread has taken the signals of this name up to this number.
    Taken(String, u64),
    /// Restores the counters, at the end of a compacted log.
    Counters(u64, Time, u64),
    /// A limit has room for the task that this wait parks.
    Turn(Id),
}

variants! { InboxChange {
    0 => Signal(signal),
    1 => SenderId(id),
    2 => ChildEnded(id),
    3 => Due(time),
    4 => Settled,
    5 => Taken(name, number),
    6 => Counters(last_number, last_time, arrivals),
    7 => Turn(wait),
} }

impl Inbox {
    /// The changes that add a signal, whose number and time are set here. There are none if its id
    /// is a repeat.
    pub(crate) fn add_signal(
        &self,
        mut signal: StoredSignal,
        id: Id,
        taken: &Cursors,
    ) -> Result<Vec<InboxChange>> {
        if self.ids.contains(&id) {
            return Ok(Vec::new());
        }
        self.check_room(&signal, taken)?;
        // A copy of a thread has its original's cursors and a new inbox.
        let highest_taken = taken.values().copied().max().unwrap_or(0);
        signal.number = self.last_number.max(highest_taken) + 1;
        let sent = signal.time;
        signal.time = sent.max(self.last_time);

        let mut changes = self.drop_taken(taken);
        changes.push(InboxChange::SenderId(id));
        changes.push(InboxChange::Signal(signal));
        changes.push(InboxChange::Due(sent));
        Ok(changes)
    }

    /// The changes that settle the inbox. There are none if more has come since it had `arrivals`.
    pub(crate) fn settle(&self, arrivals: u64, taken: &Cursors) -> Vec<InboxChange> {
        if self.arrivals_if_due() != Some(arrivals) {
            return Vec::new();
        }
        let mut changes = self.drop_taken(taken);
        changes.push(InboxChange::Settled);
        changes
    }

    /// The count of arrivals so far, if any of them has yet to be settled.
    pub(crate) fn arrivals_if_due(&self) -> Option<u64> {
        self.due_since.map(|_| self.arrivals)
    }

    pub(crate) fn has_ended_child(&self, child: &str) -> bool {
        self.ended_children.contains(child)
    }

    pub(crate) fn turns(&self) -> &HashSet<Id> {
        &self.turns
    }

    /// The signals of this name that the thread has not taken, oldest first.
    pub(crate) fn untaken(
        &self,
        name: &str,
        taken: &Cursors,
    ) -> impl Iterator<Item = &StoredSignal> {
        let first = self.taken_signals(name, taken).count();
        let signals = self.signals.get(name).into_iter();
        signals.flat_map(move |signals| signals.range(first..))
    }

    /// By name, how many signals the thread has not taken.
    pub(crate) fn counts(&self, taken: &Cursors) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for name in self.signals.keys() {
            let count = self.untaken(name, taken).count();
            if count > 0 {
                counts.insert(name.clone(), count);
            }
        }
        counts
    }

    /// The signals of this name that the thread has taken, and that have yet to be dropped.
    fn taken_signals(
        &self,
        name: &str,
        taken: &Cursors,
    ) -> std::collections::vec_deque::Iter<'_, StoredSignal> {
        let Some(signals) = self.signals.get(name) else {
            return Default::default();
        };
        let last_taken = taken.get(name);
        let count = signals.partition_point(|signal| Some(&signal.number) <= last_taken);
        signals.range(..count)
    }

    pub(super) fn drop_taken(&self, taken: &Cursors) -> Vec<InboxChange> {
        let mut changes = Vec::new();
        for (name, number) in taken {
            if self.taken_signals(name, taken).len() > 0 {
                changes.push(InboxChange::Taken(name.clone(), *number));
            }
        }
        changes
    }

    fn check_room(&self, signal: &StoredSignal, taken: &Cursors) -> Result<()> {
        let mut count = self.count + 1;
        let mut size = self.size + size_of_signal(signal);
        for name in taken.keys() {
            for signal in self.taken_signals(name, taken) {
                count -= 1;
                size -= size_of_signal(signal);
            }
        }
        if count <= MAX_SIGNALS && size <= MAX_SIZE {
            return Ok(());
        }
        let message = format!(
            "its inbox is full; the limits are {MAX_SIGNALS} signals and {} MiB",
            MAX_SIZE >> 20
        );
        Err(Error::new(ErrorKind::Full, message))
    }

    fn remove_up_to(&mut self, name: &str, number: u64) {
        let Some(signals) = self.signals.get_mut(name) else {
            return;
        };
        let count = signals.partition_point(|signal| signal.number <= number);
        for signal in signals.drain(..count) {
            self.count -= 1;
            self.size -= size_of_signal(&signal);
        }
        if signals.is_empty() {
            self.signals.remove(name);
        }
    }

    fn remember_sender_id(&mut self, id: Id) {
        self.ids.insert(id);
        self.ids_in_order.push_back(id);
        if self.ids_in_order.len() > MAX_IDS
            && let Some(oldest) = self.ids_in_order.pop_front()
        {
            self.ids.remove(&oldest);
        }
    }
}

impl LogState for Inbox {
    const KIND: &str = "inbox";

    type Change = InboxChange;

    fn apply(&mut self, change: InboxChange) {
        self.due_since = due_after(self.due_since, &change);
        match change {
            InboxChange::Signal(signal) => {
                self.count += 1;
                self.size += size_of_signal(&signal);
                self.last_number = signal.number;
                self.last_time = signal.time;
                let signals = self.signals.entry(signal.name.clone()).or_default();
                signals.push_back(signal);
            }
            InboxChange::SenderId(id) => self.remember_sender_id(id),
            InboxChange::ChildEnded(id) => {
                self.ended_children.insert(id);
            }
            InboxChange::Due(_) => self.arrivals += 1,
            InboxChange::Turn(wait) => {
                self.turns.insert(wait);
            }
            InboxChange::Settled => {
                self.ended_children.clear();
                self.turns.clear();
            }
            InboxChange::Taken(name, number) => self.remove_up_to(&name, number),
            InboxChange::Counters(last_number, last_time, arrivals) => {
                self.last_number = last_number;
                self.last_time = last_time;
                self.arrivals = arrivals;
            }
        }
    }

    fn to_changes(&self) -> Vec<InboxChange> {
        let signals = self.signals.values().flatten().cloned();
        let ended_children = self.ended_children.iter().cloned();
        let mut changes: Vec<_> = signals.map(InboxChange::Signal).collect();
        changes.extend(self.ids_in_order.iter().copied().map(InboxChange::SenderId));
        changes.extend(ended_children.map(InboxChange::ChildEnded));
        changes.extend(self.turns.iter().copied().map(InboxChange::Turn));
        changes.extend(self.due_since.map(InboxChange::Due));
        changes.push(InboxChange::Counters(
            self.last_number,
            self.last_time,
            self.arrivals,
        ));
        changes
    }

    fn size(&self) -> usize {
        // A child's id may be long, and there are seldom many.
        let children = 8 * self.ended_children.len();
        self.size + RECORD_OVERHEAD * (self.count + self.ids.len() + self.turns.len() + children)
    }

    fn wake_at(&self) -> Option<Time> {
        self.due_since.map(Time::at_once)
    }

    fn wake_after(&self, changes: &[InboxChange]) -> Option<Time> {
        let due_since = changes.iter().fold(self.due_since, due_after);
        due_since.map(Time::at_once)
    }
}

fn due_after(due_since: Option<Time>, change: &InboxChange) -> Option<Time> {
    match change {
        InboxChange::Due(time) => due_since.or(Some(*time)),
        InboxChange::Settled => None,
        _ => due_since,
    }
}

fn size_of_signal(signal: &StoredSignal) -> usize {
    signal.name.len() + signal.value.bytes().len()
}
