//! Finds the records from which a timeline is made.

use std::ops::Range;

use super::checkpoint::CheckpointId;
use super::read::Reader;
use super::span::Span;
use super::span_fold::SpanFold;
use crate::error::{ErrorKind, Result};
use crate::record::{CommitCause, Record};

type SegmentRecords = Vec<(u64, Record)>;

/// The spans of up to `supersteps` supersteps, the last of which ends with the records in `newest`.
/// `last_commit` is the number of the last of those, if the tasks that are due after it are not wanted.
pub(super) async fn read_spans(
    reader: Reader<'_>,
    newest: Range<u64>,
    last_commit: Option<u64>,
    supersteps: usize,
) -> Result<Vec<Span>> {
    let segments = read_branch(reader, newest, supersteps).await?;
    let mut fold = SpanFold::default();
    for (number, record) in segments.into_iter().rev().flatten() {
        fold.apply(number, record, Some(number) == last_commit);
    }
    Ok(fold.finish(supersteps))
}

/// Reads the segments of one branch, newest first, until they hold enough supersteps or an input.
async fn read_branch(
    reader: Reader<'_>,
    mut range: Range<u64>,
    supersteps: usize,
) -> Result<Vec<SegmentRecords>> {
    let mut segments = Vec::new();
    let mut commits = 0;
    loop {
        let mut segment = reader.segment(range.clone()).await?;
        let mut has_input = false;
        let mut first_head = None;
        for (_, record) in &mut segment.records {
            match record {
                Record::Snapshot(snapshot) => {
                    snapshot.values.clear();
                    first_head = snapshot.execution.head.as_ref().map(|head| head.id);
                }
                Record::Commit(commit) if commit.scope.is_empty() => {
                    commits += 1;
                    has_input |= commit.cause == CommitCause::Input;
                }
                _ => {}
            }
        }
        segments.push(segment.records);
        let (Some(previous), Some(head)) = (segment.previous, first_head) else {
            return Ok(segments);
        };
        if has_input || commits > supersteps {
            return Ok(segments);
        }
        match range_before(reader, previous..range.start, head).await {
            Ok(earlier) => range = earlier,
            // A branch may begin at a checkpoint that has been pruned since.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(segments),
            Err(error) => return Err(error),
        }
    }
}

/// The records that lead to a snapshot whose head is `head`. They are the `previous` segment, unless
/// the snapshot begins a branch.
async fn range_before(reader: Reader<'_>, previous: Range<u64>, head: u64) -> Result<Range<u64>> {
    let segment = reader.segment(previous.clone()).await?;
    let mut records = segment.records.iter().rev();
    let last_head = records.find_map(|(number, record)| match record {
        Record::Commit(commit) if commit.scope.is_empty() => Some(*number),
        Record::Snapshot(snapshot) => Some(snapshot.execution.head.as_ref()?.id),
        _ => None,
    });
    if last_head == Some(head) {
        return Ok(previous);
    }
    Ok(reader.base_of(CheckpointId(head)).await?..head + 1)
}
