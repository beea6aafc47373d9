//! Dropping a thread's oldest checkpoints.

use std::time::SystemTime;

use super::{Archive, encode};
use crate::error::{Error, Result};
use crate::log::{CheckpointId, snapshot_records};
use crate::record::{self, Record, Snapshot};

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
        let (reader, mut summary) = (self.reader(thread), self.idle(thread).await?);
        let mut checkpoints = Vec::new();
        for range in reader.segments(&summary).await? {
            checkpoints.extend(
                reader
                    .segment(range)
                    .await?
                    .checkpoints()
                    .map(|(stamp, _)| stamp),
            );
        }
        let dropped = match keep {
            Keep::Last(count) => checkpoints.len().saturating_sub(count),
            Keep::Since(time) => checkpoints
                .iter()
                .take_while(|(_, committed)| *committed < time)
                .count(),
        };
        let dropped = dropped.min(checkpoints.len().saturating_sub(1));
        if dropped == 0 {
            return Ok(0);
        }

        // The oldest kept checkpoint becomes a snapshot that ends at its own number.
        let (oldest, _) = checkpoints[dropped];
        let snapshot = reader
            .checkpoint(CheckpointId(oldest))
            .await?
            .into_snapshot();
        let ending_at = |last: u64| move |count| (last + 1).checked_sub(count);
        let mut records = snapshot_records(snapshot, ending_at(oldest))?;
        let start = oldest + 1 - records.len() as u64;
        let rebase = |base: &mut u64| *base = if *base <= oldest { start } else { *base };
        let mut parts = Vec::new();
        for (number, mut record, _) in reader.records(oldest + 1..summary.tip.next).await? {
            match &mut record {
                Record::Commit(commit) => rebase(&mut commit.base),
                Record::Snapshot(snapshot) => snapshot.previous.iter_mut().for_each(rebase),
                Record::Part { bytes, last } => {
                    parts.append(bytes);
                    if *last {
                        let mut snapshot: Snapshot =
                            record::unseal(&std::mem::take(&mut parts), 0)?;
                        snapshot.previous.iter_mut().for_each(rebase);
                        records.extend(&snapshot_records(snapshot, ending_at(number))?);
                    }
                    continue;
                }
                _ => {}
            }
            records.extend(&encode([(number, record)])?);
        }
        if start + records.len() as u64 != summary.tip.next {
            return Err(Error::usage(
                "a snapshot would change its number of parts; keep more or fewer",
            )
            .in_thread(thread));
        }
        rebase(&mut summary.base);
        self.replace(Some(summary.tip), summary, &records)
            .await
            .map(|()| dropped)
    }
}
