//! Keeps work that kills its process from doing so for ever.
//!
//! A crash cannot record itself. So whoever finds work that a dead process left counts the crash in
//! the thread's queue before trying again. Progress starts the count afresh.

use std::time::Duration;

use super::job::Job;
use super::queue::{Crashes, Draft, Queue, QueueChange};
use super::setup::Engine;
use crate::checkpoint::Summary;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Record, Stop, TaskRecord};

/// Work is given up when it has been cut off this often with no progress in between.
const MAX_CRASHES: u32 = 5;

/// From this many crashes on, such runs take turns. A run that only happened to be under way beside
/// the guilty one is then not failed with it.
const SUSPECT_FROM: u32 = 3;

/// Tries that get nowhere write far fewer records than this, so a longer stretch need not be read.
const MAX_RECORDS_WITHOUT_PROGRESS: u64 = 256;

/// How often to look whether the suspect that is under way has made progress.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// What becomes of work whose crash has just been counted.
pub(super) enum CrashVerdict<'a> {
    /// Make the try through [`try_again`].
    TryAgain(Option<SuspectPermit<'a>>),
    /// Fail the run and the thread.
    GiveUp(Error),
    /// Even failing the thread has killed a process.
    LeaveAlone(Error),
}

/// Keeps the other suspects waiting until it is dropped.
pub(super) struct SuspectPermit<'a> {
    engine: &'a Engine,
    job: Job,
    /// How many records the thread had before the try.
    records: u64,
}

impl SuspectPermit<'_> {
    async fn hold_until_progress(self) {
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            // After an error of the database, the next look will tell.
            if let Ok(thread) = self.engine.checkpointer().summary(&self.job.id).await
                && let Ok(true) = self
                    .engine
                    .has_progressed(thread.as_ref(), self.records)
                    .await
            {
                return;
            }
        }
    }
}

impl Drop for SuspectPermit<'_> {
    fn drop(&mut self) {
        let shared = &self.engine.shared;
        let next = shared.suspects.lock().leave();
        let board = shared.board.lock().clone();
        if let (Some(next), Some(board)) = (next, board) {
            board.change(|agenda| agenda.thread_stopped(&next));
        }
    }
}

/// Does `work`, and keeps the permit until that has ended or made progress.
pub(super) async fn try_again<T>(
    permit: Option<SuspectPermit<'_>>,
    work: impl Future<Output = T>,
) -> T {
    let mut work = Box::pin(work);
    if let Some(permit) = permit {
        tokio::select! {
            biased;
            result = &mut work => return result,
            () = permit.hold_until_progress() => {}
        }
    }
    work.await
}

impl Engine {
    /// Counts the crash that left `thread` as it is. `run` is the number of the accepted run, if any.
    /// It fails as `Busy`, and counts nothing, if the job has to wait for another suspect.
    pub(super) async fn count_crash(
        &self,
        job: &Job,
        queue: &Queue,
        thread: Option<&Summary>,
        run: Option<u64>,
    ) -> Result<CrashVerdict<'_>> {
        let mut crashes = Crashes {
            count: 1,
            run,
            records: thread.map_or(0, |thread| thread.tip.next),
            writer: thread.map_or(0, |thread| thread.tip.writer),
            process: self.shared.me.process,
        };
        if let Some(last) = queue.crashes
            && last.run == run
            && !self.has_progressed(thread, last.records).await?
        {
            // Several engines may find the same crash, and the first has counted it for all.
            let is_counted = last.writer == crashes.writer && self.is_alive(last.process).await?;
            crashes.count = last.count + u32::from(!is_counted);
        }
        let mut permit = None;
        if (SUSPECT_FROM..MAX_CRASHES).contains(&crashes.count) {
            if !self.shared.suspects.lock().enter(job) {
                let message = "waits for another run that crashes keep cutting off";
                return Err(Error::new(ErrorKind::Busy, message));
            }
            permit = Some(SuspectPermit {
                engine: self,
                job: job.clone(),
                records: crashes.records,
            });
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
            ..MAX_CRASHES => CrashVerdict::TryAgain(permit),
            MAX_CRASHES => CrashVerdict::GiveUp(error),
            _ => CrashVerdict::LeaveAlone(error),
        })
    }

    /// Whether the thread has finished anything since it had `since` records.
    async fn has_progressed(&self, thread: Option<&Summary>, since: u64) -> Result<bool> {
        let Some(thread) = thread else {
            return Ok(since > 0);
        };
        if !(since..=since + MAX_RECORDS_WITHOUT_PROGRESS).contains(&thread.tip.next) {
            return Ok(true);
        }
        let reader = self.shared.logs.reader(thread.id());
        match reader.records(since..thread.tip.next).await {
            Ok(records) => Ok(records.iter().any(|stored| is_progress(&stored.record))),
            // The records have been pruned, which takes a later checkpoint.
            Err(error) if error.kind() == ErrorKind::Damaged => Ok(true),
            Err(error) => Err(error),
        }
    }
}

/// Whether the record ends something that the next try need not do again.
fn is_progress(record: &Record) -> bool {
    match record {
        Record::Commit(_) => true,
        Record::Stop(stop) => !matches!(stop, Stop::Drained | Stop::Queued),
        Record::Task { entry, .. } => matches!(
            entry,
            TaskRecord::Done(_)
                | TaskRecord::Step { .. }
                | TaskRecord::Answer { .. }
                | TaskRecord::Received { .. }
                | TaskRecord::Took { .. }
                | TaskRecord::ChildEnded { .. }
                | TaskRecord::FailureStands { .. }
                | TaskRecord::UndoDisarmed { .. }
        ),
        _ => false,
    }
}
