//! Undoing a thread's latest runs.

use super::{Archive, encode};
use crate::checkpoint::{Phase, Tip};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Record;

impl Archive {
    /// Puts a thread back as it was when it had this [tip](crate::Summary::tip), with its questions.
    ///
    /// The later checkpoints are gone, and new ones may take their ids. What their nodes did elsewhere stays.
    pub async fn rewind(&self, thread: &str, to: Tip) -> Result<()> {
        let (reader, mut summary) = (self.reader(thread), self.idle(thread).await?);
        let ranges = reader.segments(&summary).await?;
        let Some(last) = ranges
            .iter()
            .find(|range| range.start < to.next && to.next <= range.end)
        else {
            return Err(
                Error::new(ErrorKind::NotFound, "no longer reaches back to that point")
                    .in_thread(thread),
            );
        };
        let ledger = reader
            .fold(reader.segment(last.start..to.next).await?)?
            .ledger;
        let kept = reader.records(ranges[0].start..to.next).await?;
        let records: Vec<(u64, Record)> = kept
            .into_iter()
            .map(|(number, record, _)| (number, record))
            .collect();
        let now = summary.tip;
        (summary.base, summary.tip.next) = (last.start, to.next);
        (summary.phase, summary.wake) = (
            Phase::after(ledger.stop.as_ref()),
            ledger.progress.wake_at(),
        );
        self.replace(Some(now), summary, &encode(records)?).await
    }
}
