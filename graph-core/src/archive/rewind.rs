//! Undoing a thread's latest runs.

use super::threads::{Archive, encode_records};
use crate::checkpoint::{Phase, Tip};
use crate::error::{Error, ErrorKind, Result};

impl Archive {
    /// Puts a thread back as it was when it had this [tip](crate::Summary::tip), with its questions.
    ///
    /// The later checkpoints are gone, and new ones may take their ids. What their nodes did elsewhere stays.
    pub async fn rewind(&self, thread: &str, to: Tip) -> Result<()> {
        let reader = self.reader(thread);
        let mut summary = self.idle_summary(thread).await?;
        let ranges = reader.segment_ranges(&summary).await?;
        let last_kept = ranges
            .iter()
            .find(|range| range.start < to.next && to.next <= range.end);
        let Some(last_kept) = last_kept else {
            let message = "no longer reaches back to that point";
            return Err(Error::new(ErrorKind::NotFound, message).in_thread(thread));
        };
        let execution = reader.fold(last_kept.start..to.next).await?.execution;

        let stored_tip = summary.tip;
        summary.base = last_kept.start;
        summary.tip.next = to.next;
        summary.phase = Phase::from_stop(execution.stop.as_ref());
        summary.wake = execution.progress.wake_at();
        let records = encode_records(self.all_records(&summary).await?)?;
        self.rewrite(Some(stored_tip), summary, &records).await
    }
}
