//! Dropping a thread's oldest checkpoints.

use std::time::SystemTime;

use super::threads::{Archive, encode_records};
use crate::checkpoint::{Records, Summary};
use crate::error::{Error, Result};
use crate::log::{CheckpointId, Reader, join_parts, snapshot_records};
use crate::record::{Record, Snapshot};

/// Which checkpoints [`Archive::prune`] keeps. The newest is always kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// This many of the newest.
    Last(usize),
    /// All from the first that was committed at this time or later.
    Since(SystemTime),
}

impl Archive {
    /// Drops a thread's oldest checkpoints, and counts them.
    ///
    /// The state, the pending work and the ids of the other checkpoints stay as they are.
    pub async fn prune(&self, thread: &str, keep: Keep) -> Result<usize> {
        let reader = self.reader(thread);
        let mut summary = self.idle_summary(thread).await?;
        let checkpoints = checkpoint_times(reader, &summary).await?;
        let unwanted = match keep {
            Keep::Last(count) => checkpoints.len().saturating_sub(count),
            Keep::Since(time) => checkpoints
                .iter()
                .take_while(|(_, committed)| *committed < time)
                .count(),
        };
        let dropped = unwanted.min(checkpoints.len().saturating_sub(1));
        if dropped == 0 {
            return Ok(0);
        }
        let (oldest_kept, _) = checkpoints[dropped];
        let records = records_from(reader, &mut summary, oldest_kept).await?;
        self.rewrite(Some(summary.tip), summary, &records).await?;
        Ok(dropped)
    }
}

/// The id and time of each checkpoint, oldest first.
async fn checkpoint_times(reader: Reader<'_>, summary: &Summary) -> Result<Vec<(u64, SystemTime)>> {
    let mut times = Vec::new();
    for range in reader.segment_ranges(summary).await? {
        let segment = reader.segment(range).await?;
        for checkpoint in segment.checkpoints() {
            times.push((checkpoint.id, checkpoint.time));
        }
    }
    Ok(times)
}

/// The log without what precedes the checkpoint `oldest`, which becomes a snapshot. Every other
/// record keeps its number. `summary` is updated to match.
async fn records_from(reader: Reader<'_>, summary: &mut Summary, oldest: u64) -> Result<Records> {
    let snapshot = reader
        .checkpoint(CheckpointId(oldest))
        .await?
        .into_snapshot();
    let mut records = snapshot_ending_at(snapshot, oldest)?;
    let first = oldest + 1 - records.len() as u64;
    // Whatever pointed at a snapshot that is dropped now points at the new one.
    let redirect = |base: u64| if base <= oldest { first } else { base };

    let mut parts = Vec::new();
    for stored in reader.records(oldest + 1..summary.tip.next).await? {
        let mut record = stored.record;
        match &mut record {
            Record::Commit(commit) => commit.base = redirect(commit.base),
            Record::Snapshot(snapshot) => snapshot.previous = snapshot.previous.map(redirect),
            Record::Part { bytes, last } => {
                parts.append(bytes);
                if *last {
                    let mut snapshot = join_parts(&std::mem::take(&mut parts))?;
                    snapshot.previous = snapshot.previous.map(redirect);
                    records.extend(&snapshot_ending_at(snapshot, stored.number)?);
                }
                continue;
            }
            _ => {}
        }
        records.extend(&encode_records([(stored.number, record)])?);
    }
    if first + records.len() as u64 != summary.tip.next {
        let message = "a snapshot would change its number of parts; keep more or fewer";
        return Err(Error::usage(message).in_thread(reader.thread));
    }
    summary.base = redirect(summary.base);
    Ok(records)
}

fn snapshot_ending_at(snapshot: Snapshot, last: u64) -> Result<Records> {
    snapshot_records(snapshot, |count| (last + 1).checked_sub(count))
}
