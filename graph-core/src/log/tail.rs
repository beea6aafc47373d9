//! The end of a running thread's log, in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::snapshot::{ReadCost, snapshot_records};
use crate::checkpoint::{ImmediateAppend, Phase, Records, Summary, Tip, Write};
use crate::error::{Error, Result};
use crate::record::{self, Commit, Execution, Fields, Frontier, MAX_RECORD, Record, Snapshot};

/// Where a thread's log ends, which is all that a run needs to append to it.
#[derive(Clone)]
pub(crate) struct LogPosition {
    pub summary: Summary,
    pub read_cost: ReadCost,
}

/// The records that a run has appended and not yet sent, and what the whole log adds up to.
///
/// The journal owns it, behind a lock. It never waits. `execution` and `position` always include
/// the unsent records, and an append that is refused changes none of the three.
pub(super) struct LogTail {
    pub execution: Execution,
    pub position: LogPosition,
    /// The encoded records that no write has taken yet. `None` if the run has no checkpointer.
    pub unsent: Option<Records>,
    /// The tip that the stored thread has, if the tail writes by itself. `None` for a new thread.
    pub stored_tip: Option<Tip>,
    /// Why nothing more may be appended: a write has failed, or the run has ended.
    pub closed: Option<Error>,
}

impl LogTail {
    pub(super) fn append(&mut self, record: Record) -> Result<()> {
        let number = self.push(|number, out| record::seal(&record, number, MAX_RECORD, out))?;
        let is_stop = matches!(record, Record::Stop(_));
        self.update_summary(&record);
        self.execution.apply(number, record);
        if is_stop {
            self.position.summary.set_phase(&self.execution);
        }
        Ok(())
    }

    /// Returns whether there were any records.
    pub(super) fn append_all(&mut self, records: Vec<Record>) -> Result<bool> {
        let has_any = !records.is_empty();
        for record in records {
            self.append(record)?;
        }
        Ok(has_any)
    }

    pub(super) fn signals_taken(&self) -> &BTreeMap<String, u64> {
        &self.position.summary.header.signals_taken
    }

    /// Appends a commit of the root graph without taking it from its owner, and returns its number.
    #[inline]
    pub(super) fn append_root_commit(&mut self, commit: &mut Commit) -> Result<u64> {
        commit.base = self.position.summary.base;
        let number = self.push(|number, out| record::seal_commit(commit, number, out))?;
        self.position.summary.updated = commit.time;
        self.execution.apply_root_commit(number, commit);
        Ok(number)
    }

    pub(super) fn append_snapshot(&mut self, values: Fields, frontier: Frontier) -> Result<()> {
        self.check_open()?;
        let Some(unsent) = &mut self.unsent else {
            return Ok(());
        };
        let summary = &mut self.position.summary;
        let first = summary.tip.next;
        let snapshot = Snapshot {
            previous: (first > 0).then_some(summary.base),
            execution: self.execution.clone(),
            frontier,
            values,
        };
        let records = snapshot_records(snapshot, |_| Some(first))?;
        unsent.extend(&records);
        summary.base = first;
        summary.tip.next = first + records.len() as u64;
        self.position.read_cost = ReadCost::of_snapshot(records.size());
        Ok(())
    }

    /// Hands the unsent records to a checkpointer that never waits.
    #[inline]
    pub(super) fn write_to(&mut self, checkpointer: &dyn ImmediateAppend) -> Result<()> {
        self.check_open()?;
        let Some(records) = self.unsent.as_mut().filter(|records| !records.is_empty()) else {
            return Ok(());
        };
        let summary = &self.position.summary;
        let expected_tip = self.stored_tip.replace(summary.tip);
        let result = checkpointer.append_now(Write {
            expected_tip,
            records,
            summary,
        });
        records.clear();
        if let Err(error) = &result {
            self.closed = Some(error.clone());
        }
        result
    }

    #[inline]
    pub(super) fn check_open(&self) -> Result<()> {
        match &self.closed {
            Some(reason) => Err(reason.clone()),
            None => Ok(()),
        }
    }

    /// Gives a record the next number, and has `seal` add it to the unsent ones.
    #[inline]
    fn push(&mut self, seal: impl FnOnce(u64, &mut Vec<u8>) -> Result<()>) -> Result<u64> {
        self.check_open()?;
        let number = self.position.summary.tip.next;
        if let Some(unsent) = &mut self.unsent {
            let size = unsent.push_with(number, |out| seal(number, out))?;
            self.position.read_cost.add_record(size);
        }
        self.position.summary.tip.next += 1;
        Ok(number)
    }

    fn update_summary(&mut self, record: &Record) {
        let summary = &mut self.position.summary;
        match record {
            Record::Commit(commit) => summary.updated = commit.time,
            Record::Claim(claim) => {
                summary.phase = Phase::Running;
                summary.wake = None;
                summary.updated = claim.time;
            }
            Record::Cancel(time) => summary.updated = *time,
            Record::Reported => summary.wake = None,
            Record::Task { entry, .. } => {
                if let Some((name, number)) = entry.last_signal_taken() {
                    let header = Arc::make_mut(&mut summary.header);
                    header.signals_taken.insert(name.into(), number);
                }
            }
            _ => {}
        }
    }
}
