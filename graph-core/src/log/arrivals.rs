//! Reads what has come for a thread from outside: signals, turns, and the ends of its children.

use std::collections::BTreeMap;

use super::inbox::Inbox;
use super::internal::InternalLogs;
use super::read::Reader;
use crate::checkpoint::Phase;
use crate::clock::Time;
use crate::error::Result;
use crate::progress::Arrivals;
use crate::record::{Awaited, Ending, MAX_RECORD, Progress};

/// The most that a child's last state may take, which leaves room for the record around it.
const MAX_RESULT: usize = MAX_RECORD - (1 << 20);

/// Which arrivals to read: those that could end some of a thread's waits.
#[derive(Default)]
pub(crate) struct Wanted {
    /// By name, how many signals at most.
    pub signals: BTreeMap<String, usize>,
    pub children: Vec<String>,
    /// Whether any wait is for a limit.
    pub turns: bool,
    /// Only the children that the inbox lists as ended are read. That spares a thread with many
    /// children a read of each whenever one of them ends.
    pub trusts_inbox: bool,
}

impl Wanted {
    /// The arrivals that could end any pending wait of a thread.
    pub(crate) fn by_pending(progress: &Progress, trusts_inbox: bool) -> Self {
        let mut wanted = Self {
            trusts_inbox,
            ..Self::default()
        };
        for pending in progress.pending() {
            if let Some(awaited) = &pending.wait.awaited {
                wanted.add(awaited);
            }
        }
        wanted
    }

    pub(crate) fn add(&mut self, awaited: &Awaited) {
        match awaited {
            Awaited::Signal(name) => *self.signals.entry(name.clone()).or_default() += 1,
            Awaited::Child(id) => self.children.push(id.clone()),
            Awaited::Limit(_) => self.turns = true,
            Awaited::Retry(_) => {}
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.signals.is_empty() && self.children.is_empty() && !self.turns
    }
}

impl InternalLogs {
    /// `taken` has the number of the last signal of each name that the thread has taken.
    pub(crate) async fn read_arrivals(
        &self,
        thread: &str,
        mut wanted: Wanted,
        taken: &BTreeMap<String, u64>,
        now: Time,
    ) -> Result<Arrivals> {
        let mut arrivals = Arrivals::default();
        let filters_children = wanted.trusts_inbox && !wanted.children.is_empty();
        if filters_children || wanted.turns || !wanted.signals.is_empty() {
            self.read(thread, |inbox: &Inbox| {
                for (name, &count) in &wanted.signals {
                    let signals = inbox.untaken(name, taken).take(count).cloned();
                    arrivals.signals.insert(name.clone(), signals.collect());
                }
                if wanted.turns {
                    arrivals.turns.extend(inbox.turns());
                }
                if filters_children {
                    wanted.children.retain(|child| inbox.has_ended_child(child));
                }
            })
            .await?;
        }
        for child in wanted.children {
            if let Some(ending) = read_ending(self.reader(&child), now).await? {
                arrivals.children.insert(child, ending);
            }
        }
        Ok(arrivals)
    }
}

/// When and how a child ended, or `None` if it has not.
async fn read_ending(reader: Reader<'_>, now: Time) -> Result<Option<(Time, Ending)>> {
    let Some(summary) = reader.summary().await? else {
        return Ok(Some((now, Ending::Failed("it was deleted".into()))));
    };
    let time = summary.updated;
    if summary.phase == Phase::Cancelled {
        return Ok(Some((time, Ending::Cancelled)));
    }
    if !summary.phase.has_ended() {
        return Ok(None);
    }
    let (_, snapshot) = reader.head(summary).await?;
    let values = snapshot.values;
    let size: usize = values.values().map(|value| value.bytes().len()).sum();
    let ending = match snapshot.execution.error() {
        Some(message) => Ending::Failed(message.into()),
        None if size > MAX_RESULT => Ending::Failed(format!(
            "its last state takes {size} bytes, and a result at most {} MiB",
            MAX_RESULT >> 20
        )),
        None => Ending::Done {
            version: snapshot.execution.version,
            values,
        },
    };
    Ok(Some((time, ending)))
}
