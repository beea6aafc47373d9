//! Reads a thread's records back, and notices what is missing or damaged.

use std::ops::Range;

use super::journal::{Position, RECORD_COST, Sizes};
use super::{CheckpointId, Fold};
use crate::checkpoint::{Checkpointer, Summary, check_thread_id};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, Record, Snapshot};

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub checkpointer: &'a dyn Checkpointer,
    pub thread: &'a str,
}

/// A snapshot and the records after it, up to the next snapshot at most.
pub(crate) struct Segment {
    /// Where the segment before it begins.
    pub previous: Option<u64>,
    /// A snapshot in parts stands here whole, under the number of its last part.
    pub records: Vec<(u64, Record)>,
    pub sizes: Sizes,
}

pub(crate) fn no_thread(thread: &str) -> Error {
    Error::new(ErrorKind::NotFound, "does not exist").in_thread(thread)
}

impl Reader<'_> {
    pub(crate) async fn summary(self) -> Result<Option<Summary>> {
        check_thread_id(self.thread)?;
        self.checkpointer.summary(self.thread).await
    }

    pub(crate) async fn existing(self) -> Result<Summary> {
        self.summary().await?.ok_or_else(|| no_thread(self.thread))
    }

    /// The thread as it stands.
    pub(crate) async fn head(self, mut summary: Summary) -> Result<(Position, Snapshot)> {
        let segment = loop {
            match self.segment(summary.base..summary.tip.next).await {
                Ok(segment) => break segment,
                Err(error) => {
                    // It may have been pruned or deleted under us, which is no damage.
                    let now = self.existing().await?;
                    if now.tip == summary.tip || now.base == summary.base {
                        return Err(error);
                    }
                    summary = now;
                }
            }
        };
        let sizes = segment.sizes;
        Ok((
            Position { summary, sizes },
            self.fold(segment)?.into_snapshot(),
        ))
    }

    /// The thread as it stood just after a checkpoint.
    pub(crate) async fn checkpoint(self, id: CheckpointId) -> Result<Fold> {
        let fold = self.fold(self.segment(self.base_of(id).await?..id.0 + 1).await?)?;
        if fold
            .ledger
            .head
            .as_ref()
            .is_some_and(|head| head.id == id.0)
        {
            Ok(fold)
        } else {
            Err(self.lacks(id))
        }
    }

    /// Where the segment with this checkpoint begins.
    pub(crate) async fn base_of(self, id: CheckpointId) -> Result<u64> {
        let found = self
            .checkpointer
            .read(self.thread, id.0..id.0.saturating_add(1))
            .await?;
        let (number, bytes) = found.iter().next().ok_or_else(|| self.lacks(id))?;
        match self.decode(number, bytes)? {
            Record::Commit(commit) if commit.scope.is_empty() => Ok(commit.base),
            // Pruning leaves a snapshot in the place of the oldest checkpoint.
            Record::Snapshot(_) => Ok(number),
            Record::Part { last: true, .. } => {
                let earlier = self.checkpointer.read(self.thread, 0..number).await?;
                Ok(earlier.iter().next().map_or(number, |(first, _)| first))
            }
            _ => Err(self.lacks(id)),
        }
    }

    /// Where each segment lies, oldest first.
    pub(crate) async fn segments(self, summary: &Summary) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        let mut next = Some(summary.base..summary.tip.next);
        while let Some(range) = next {
            next = self
                .segment(range.clone())
                .await?
                .previous
                .map(|previous| previous..range.start);
            ranges.push(range);
        }
        ranges.reverse();
        Ok(ranges)
    }

    /// Every record in `range`, as stored, with its size.
    pub(crate) async fn records(self, range: Range<u64>) -> Result<Vec<(u64, Record, usize)>> {
        let stored = self.checkpointer.read(self.thread, range.clone()).await?;
        let mut stored = stored.iter();
        range
            .map(|number| match stored.next() {
                Some((found, bytes)) if found == number => {
                    Ok((number, self.decode(number, bytes)?, bytes.len()))
                }
                _ => Err(self.damaged(number, "is missing")),
            })
            .collect()
    }

    pub(crate) async fn segment(self, range: Range<u64>) -> Result<Segment> {
        let (mut records, mut parts, mut sizes) = (Vec::new(), Vec::new(), Sizes::default());
        for (number, record, size) in self.records(range.clone()).await? {
            *if records.is_empty() {
                &mut sizes.snapshot
            } else {
                &mut sizes.since
            } += RECORD_COST + size;
            let Record::Part { bytes, last } = record else {
                records.push((number, record));
                continue;
            };
            parts.extend(bytes);
            if last {
                let whole =
                    record::unseal(&std::mem::take(&mut parts), 0).map_err(self.blame(number))?;
                records.push((number, Record::Snapshot(whole)));
            }
        }
        match records.first() {
            Some((_, Record::Snapshot(first)))
                if first.previous.is_none_or(|start| start < range.start) =>
            {
                Ok(Segment {
                    previous: first.previous,
                    records,
                    sizes,
                })
            }
            _ => Err(self.damaged(range.start, "should begin a snapshot")),
        }
    }

    pub(crate) fn fold(self, segment: Segment) -> Result<Fold> {
        let mut fold = Fold::default();
        let applied = segment
            .records
            .into_iter()
            .try_for_each(|(number, record)| fold.apply(number, record));
        applied
            .map(|()| fold)
            .map_err(|error| error.in_thread(self.thread))
    }

    fn decode(self, number: u64, bytes: &[u8]) -> Result<Record> {
        record::unseal(bytes, number).map_err(self.blame(number))
    }

    fn blame(self, number: u64) -> impl FnOnce(Error) -> Error {
        move |error| {
            error
                .about(format_args!("record {number}"))
                .in_thread(self.thread)
        }
    }

    fn damaged(self, number: u64, how: &str) -> Error {
        self.blame(number)(Error::damaged(how))
    }

    fn lacks(self, id: CheckpointId) -> Error {
        Error::new(ErrorKind::NotFound, format!("has no checkpoint {id}")).in_thread(self.thread)
    }
}
