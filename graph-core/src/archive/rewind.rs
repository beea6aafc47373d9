//! Undoing a thread's latest runs.

use super::threads::{Archive, encode_records};
use crate::checkpoint::Tip;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Id, Record};

impl Archive {
    /// Puts a thread back as it was when it had this [tip](crate::Summary::tip), with its questions.
    ///
    /// The later checkpoints are gone, and new ones may take their ids. What their nodes did
    /// elsewhere stays, and the signals that they took stay taken. Later steps get new idempotency keys.
    ///
    /// A thread with steps that could still be undone, or with an unfinished clean-up, is refused as
    /// [`Pending`](ErrorKind::Pending). Cancel it first.
    pub async fn rewind(&self, thread: &str, to: Tip) -> Result<()> {
        let reader = self.reader(thread);
        let mut summary = self.idle_summary(thread).await?;
        let head = reader.fold(summary.base..summary.tip.next).await?.execution;
        head.check_may_take_back()
            .map_err(|error| error.in_thread(thread))?;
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
        summary.set_phase(&execution);
        let mut records = self.all_records(&summary).await?;
        // Whatever runs next is other work than what was taken back, and must not get its keys.
        records.push((to.next, Record::Branch(Id::random())));
        summary.tip.next += 1;
        let records = encode_records(records)?;
        self.rewrite(Some(stored_tip), summary, &records).await
    }
}
