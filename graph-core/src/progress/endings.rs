//! Which pending waits end, given the time and what has come from outside.
//!
//! Of the alternatives of one `first`, the one that happened earliest wins, however late anyone
//! looks. So a signal that was sent before a deadline beats it, even if no process ran in between.

use std::collections::BTreeMap;

use super::waits::PendingWait;
use crate::clock::Time;
use crate::record::{Ending, Id, Path, Record, StoredSignal, TaskRecord};

/// What has come from outside a thread, as far as its pending waits care.
#[derive(Default)]
pub(crate) struct Arrivals {
    /// By name, oldest first. Some may have been taken since they were read.
    pub signals: BTreeMap<String, Vec<StoredSignal>>,
    /// The children that have ended, by id, with the time of their end.
    pub children: BTreeMap<String, (Time, Ending)>,
    /// The waits for a limit whose turn has come. They end as if their deadlines had.
    pub turns: Vec<Id>,
}

/// One way in which a wait can end now.
struct Candidate<'a> {
    wait: PendingWait<'a>,
    time: Time,
    cause: Cause<'a>,
}

enum Cause<'a> {
    Signal(&'a StoredSignal),
    Child(&'a Ending),
    Deadline,
}

impl Arrivals {
    /// The records that end those of `waits` that can end. `taken` has the number of the last signal
    /// of each name that the thread has taken. Earlier tasks get signals first.
    pub(crate) fn endings<'a>(
        &self,
        waits: impl IntoIterator<Item = PendingWait<'a>>,
        taken: &BTreeMap<String, u64>,
        now: Time,
    ) -> Vec<Record> {
        let mut groups: BTreeMap<(&Path, &str), Vec<PendingWait<'_>>> = BTreeMap::new();
        // Most waits have nothing that could end them, and need no place in a group.
        let can_end = |wait: &PendingWait<'a>| self.candidate(*wait, taken, now).is_some();
        for wait in waits.into_iter().filter(can_end) {
            let group = groups.entry((wait.path, wait.node_key()));
            group.or_default().push(wait);
        }
        if groups.is_empty() {
            return Vec::new();
        }
        let mut taken = taken.clone();
        let mut records = Vec::new();
        for alternatives in groups.into_values() {
            let candidates = alternatives
                .into_iter()
                .filter_map(|wait| self.candidate(wait, &taken, now));
            let Some(winner) = candidates.min_by_key(Candidate::order) else {
                continue;
            };
            if let Cause::Signal(signal) = winner.cause {
                taken.insert(signal.name.clone(), signal.number);
            }
            records.push(winner.into_record());
        }
        records
    }

    /// The signals of this name that come after the number `last_taken`.
    pub(crate) fn signals_after(&self, name: &str, last_taken: Option<&u64>) -> &[StoredSignal] {
        let Some(signals) = self.signals.get(name) else {
            return &[];
        };
        let first = signals.partition_point(|signal| Some(&signal.number) <= last_taken);
        &signals[first..]
    }

    fn candidate<'a>(
        &'a self,
        wait: PendingWait<'a>,
        taken: &BTreeMap<String, u64>,
        now: Time,
    ) -> Option<Candidate<'a>> {
        let (time, cause) = if let Some(name) = wait.wait.signal() {
            let signal = self.signals_after(name, taken.get(name)).first()?;
            (signal.time, Cause::Signal(signal))
        } else if let Some(id) = wait.wait.child() {
            let (time, ending) = self.children.get(id)?;
            (*time, Cause::Child(ending))
        } else if self.turns.contains(&wait.wait.id) {
            (now, Cause::Deadline)
        } else {
            let time = wait.wait.expires_at().filter(|time| *time <= now)?;
            (time, Cause::Deadline)
        };
        Some(Candidate { wait, time, cause })
    }
}

impl Candidate<'_> {
    /// Sorts by time. At the same instant, signals come in the order in which they were sent, and a
    /// deadline comes last.
    fn order(&self) -> (Time, u8, u64) {
        match self.cause {
            Cause::Signal(signal) => (self.time, 0, signal.number),
            Cause::Child(_) => (self.time, 1, 0),
            Cause::Deadline => (self.time, 2, 0),
        }
    }

    fn into_record(self) -> Record {
        let key = self.wait.key.into();
        match self.cause {
            Cause::Signal(signal) => {
                let signal = signal.clone();
                self.wait.record(TaskRecord::Received { key, signal })
            }
            Cause::Child(ending) => {
                let ending = ending.clone();
                self.wait.record(TaskRecord::ChildEnded { key, ending })
            }
            Cause::Deadline => self.wait.end(None),
        }
    }
}
