//! Reads a thread's records back, and notices what is missing or damaged.

use std::ops::Range;

use super::checkpoint::CheckpointId;
use super::fold::Fold;
use super::segment::Segment;
use super::snapshot::{ReadCost, join_parts};
use super::tail::LogPosition;
use crate::checkpoint::{Checkpointer, Summary, check_thread_id};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, Record, Snapshot};

/// Reads one thread. It takes no lock, so a run may append to the thread meanwhile. Its errors name
/// the thread and, for damage, the record.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub checkpointer: &'a dyn Checkpointer,
    pub thread: &'a str,
}

/// A decoded record, with its place and size in the log.
pub(crate) struct NumberedRecord {
    pub number: u64,
    pub record: Record,
    pub size: usize,
}

pub(crate) fn no_thread(thread: &str) -> Error {
    Error::new(ErrorKind::NotFound, "does not exist").in_thread(thread)
}

impl Reader<'_> {
    pub(crate) async fn summary(self) -> Result<Option<Summary>> {
        check_thread_id(self.thread)?;
        self.checkpointer.summary(self.thread).await
    }

    /// The summary of a thread that must exist.
    pub(crate) async fn existing_summary(self) -> Result<Summary> {
        self.summary().await?.ok_or_else(|| no_thread(self.thread))
    }

    /// The thread as it stands.
    pub(crate) async fn head(self, mut summary: Summary) -> Result<(LogPosition, Snapshot)> {
        let segment = loop {
            let error = match self.segment(summary.base..summary.tip.next).await {
                Ok(segment) => break segment,
                Err(error) => error,
            };
            // Records are also missing if the thread was pruned after its summary was read.
            let latest = self.existing_summary().await?;
            if latest.tip == summary.tip || latest.base == summary.base {
                return Err(error);
            }
            summary = latest;
        };
        let position = LogPosition {
            summary,
            read_cost: segment.read_cost,
        };
        let fold = segment.fold().map_err(|error| self.in_thread(error))?;
        Ok((position, fold.into_snapshot()))
    }

    /// The thread as it stood just after a checkpoint.
    pub(crate) async fn checkpoint(self, id: CheckpointId) -> Result<Fold> {
        let base = self.base_of(id).await?;
        let fold = self.fold(base..id.0 + 1).await?;
        match &fold.execution.head {
            Some(head) if head.id == id.0 => Ok(fold),
            None if id == CheckpointId::EMPTY => Ok(fold),
            _ => Err(self.no_checkpoint(id)),
        }
    }

    /// The thread as it stood at the end of `range`, which begins with a snapshot.
    pub(crate) async fn fold(self, range: Range<u64>) -> Result<Fold> {
        let segment = self.segment(range).await?;
        segment.fold().map_err(|error| self.in_thread(error))
    }

    /// The number of the record at which the segment with this checkpoint begins.
    pub(crate) async fn base_of(self, id: CheckpointId) -> Result<u64> {
        let range = id.0..id.0.saturating_add(1);
        let stored = self.checkpointer.read(self.thread, range).await?;
        let Some((number, bytes)) = stored.iter().next() else {
            return Err(self.no_checkpoint(id));
        };
        match self.decode(number, bytes)? {
            Record::Commit(commit) if commit.scope.is_empty() => Ok(commit.base),
            // Pruning leaves a snapshot in the place of the oldest checkpoint.
            Record::Snapshot(_) => Ok(number),
            Record::Part { last: true, .. } => {
                let earlier = self.checkpointer.read(self.thread, 0..number).await?;
                Ok(earlier.iter().next().map_or(number, |(first, _)| first))
            }
            _ => Err(self.no_checkpoint(id)),
        }
    }

    /// The record numbers of each segment, oldest first.
    pub(crate) async fn segment_ranges(self, summary: &Summary) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        let mut next = Some(summary.base..summary.tip.next);
        while let Some(range) = next {
            let segment = self.segment(range.clone()).await?;
            next = segment.previous.map(|previous| previous..range.start);
            ranges.push(range);
        }
        ranges.reverse();
        Ok(ranges)
    }

    /// Every record in `range`, as it is stored. A gap is an error.
    pub(crate) async fn records(self, range: Range<u64>) -> Result<Vec<NumberedRecord>> {
        let stored = self.checkpointer.read(self.thread, range.clone()).await?;
        let mut records = Vec::with_capacity(stored.len());
        let mut stored = stored.iter();
        for number in range {
            let bytes = match stored.next() {
                Some((found, bytes)) if found == number => bytes,
                _ => return Err(self.in_record(number, Error::damaged("is missing"))),
            };
            records.push(NumberedRecord {
                number,
                record: self.decode(number, bytes)?,
                size: bytes.len(),
            });
        }
        Ok(records)
    }

    /// The records in `range`, which must begin with a snapshot.
    pub(crate) async fn segment(self, range: Range<u64>) -> Result<Segment> {
        let mut records = Vec::new();
        let mut parts = Vec::new();
        let mut read_cost = ReadCost::default();
        for stored in self.records(range.clone()).await? {
            read_cost.add_record(stored.size);
            if records.is_empty() {
                read_cost.count_as_snapshot(read_cost.total());
            }
            let Record::Part { bytes, last } = stored.record else {
                records.push((stored.number, stored.record));
                continue;
            };
            parts.extend(bytes);
            if last {
                let snapshot = join_parts(&std::mem::take(&mut parts))
                    .map_err(|error| self.in_record(stored.number, error))?;
                records.push((stored.number, Record::Snapshot(Box::new(snapshot))));
            }
        }
        // A snapshot that does not point backwards would make a reader of the history go in circles.
        if let Some((_, Record::Snapshot(first))) = records.first()
            && first.previous.is_none_or(|start| start < range.start)
        {
            return Ok(Segment {
                previous: first.previous,
                records,
                read_cost,
            });
        }
        Err(self.in_record(range.start, Error::damaged("should begin a snapshot")))
    }

    fn decode(self, number: u64, bytes: &[u8]) -> Result<Record> {
        record::unseal(bytes, number).map_err(|error| self.in_record(number, error))
    }

    fn in_thread(self, error: Error) -> Error {
        error.in_thread(self.thread)
    }

    fn in_record(self, number: u64, error: Error) -> Error {
        self.in_thread(error.with_subject(format_args!("record {number}")))
    }

    fn no_checkpoint(self, id: CheckpointId) -> Error {
        let message = format!("has no checkpoint {id}");
        self.in_thread(Error::new(ErrorKind::NotFound, message))
    }
}
