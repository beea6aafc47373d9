//! Keeps work that kills its process from doing so for ever.
//!
//! A crash cannot record itself. So whoever finds work that a dead process left counts the crash in
//! the thread's queue before trying again. Progress starts the count afresh.

use tokio::sync::SemaphorePermit;

use super::job::Job;
use super::queue::{Crashes, Draft, Queue, QueueChange};
use super::setup::Engine;
use crate::checkpoint::Summary;
use crate::error::{Error, ErrorKind, Result};

/// Work is given up when it has been cut off this often with no progress in between.
const MAX_CRASHES: u32 = 5;

/// From this many crashes on, such runs take turns. A run that only happened to be under way beside
/// the guilty one is then not failed with it.
const SUSPECT_FROM: u32 = 3;

/// The records that a try writes even if it gets nowhere: its claim, and perhaps a snapshot.
const RECORDS_OF_A_TRY: u64 = 2;

pub(super) enum Verdict<'a> {
    /// Hold the permit, if there is one, until the try has ended.
    TryAgain(Option<SemaphorePermit<'a>>),
    /// Fail the run and cancel the thread.
    GiveUp(Error),
    /// Even cancelling the thread has killed a process.
    LeaveAlone(Error),
}

impl Engine {
    /// Counts the crash that left `thread` as it is. `run` is the number of the accepted run, if any.
    pub(super) async fn count_crash(
        &self,
        job: &Job,
        queue: &Queue,
        thread: Option<&Summary>,
        run: Option<u64>,
    ) -> Result<Verdict<'_>> {
        let mut crashes = Crashes {
            count: 1,
            run,
            records: thread.map_or(0, |thread| thread.tip.next),
            writer: thread.map_or(0, |thread| thread.tip.writer),
            process: self.shared.me.process,
        };
        if let Some(last) = queue.crashes
            && last.run == run
            && crashes.records.abs_diff(last.records) <= RECORDS_OF_A_TRY
        {
            // Several engines may find the same crash, and the first has counted it for all.
            let is_counted = last.writer == crashes.writer && self.is_alive(last.process).await?;
            crashes.count = last.count + u32::from(!is_counted);
        }
        let mut permit = None;
        if (SUSPECT_FROM..MAX_CRASHES).contains(&crashes.count) {
            permit = self.shared.suspects.acquire().await.ok();
        }
        let record = |draft: &mut Draft| {
            if draft.queue.crashes != Some(crashes) {
                draft.push(QueueChange::Crashed(crashes));
            }
            Ok(())
        };
        self.change_queue(job, record).await?;

        let message =
            format!("its process has died {MAX_CRASHES} times in a row at the same point");
        let error = Error::new(ErrorKind::Node, message).in_thread(&job.id);
        Ok(match crashes.count {
            ..MAX_CRASHES => Verdict::TryAgain(permit),
            MAX_CRASHES => Verdict::GiveUp(error),
            _ => Verdict::LeaveAlone(error),
        })
    }
}
