//! The stretch of a log that can be read by itself: a snapshot and the records after it.

use std::time::SystemTime;

use super::fold::Fold;
use super::snapshot::ReadCost;
use crate::error::Result;
use crate::record::{Claim, Record};

/// A snapshot and the records after it, up to the next snapshot at most.
pub(crate) struct Segment {
    /// The number of the record at which the previous segment begins.
    pub previous: Option<u64>,
    /// A snapshot that was stored in parts stands here whole, under the number of its last part.
    pub records: Vec<(u64, Record)>,
    pub read_cost: ReadCost,
}

/// A checkpoint, as far as it is known without folding its segment.
#[derive(Clone, Copy)]
pub(crate) struct CheckpointEntry<'a> {
    pub id: u64,
    pub time: SystemTime,
    /// The claim of the run that made it.
    pub claim: Option<&'a Claim>,
}

impl Segment {
    /// The thread as it stands at the end of the segment.
    pub(super) fn fold(self) -> Result<Fold> {
        let mut fold = Fold::default();
        for (number, record) in self.records {
            fold.apply(number, record)?;
        }
        Ok(fold)
    }

    /// Its checkpoints, oldest first.
    pub(crate) fn checkpoints(&self) -> Vec<CheckpointEntry<'_>> {
        let mut checkpoints = Vec::new();
        let mut claim = None;
        for (number, record) in &self.records {
            let time = match record {
                Record::Commit(commit) if commit.scope.is_empty() => commit.time,
                Record::Claim(latest) => {
                    claim = Some(latest);
                    continue;
                }
                Record::Snapshot(snapshot) => {
                    claim = snapshot.execution.claim.as_ref();
                    match &snapshot.execution.head {
                        // Pruning leaves a snapshot in the place of the oldest checkpoint.
                        Some(head) if head.id == *number => head.time,
                        _ => continue,
                    }
                }
                _ => continue,
            };
            checkpoints.push(CheckpointEntry {
                id: *number,
                time: time.into(),
                claim,
            });
        }
        checkpoints
    }
}
