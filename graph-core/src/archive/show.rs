//! Showing one thread as it stands.

use std::collections::BTreeMap;

use super::threads::Archive;
use crate::checkpoint::Summary;
use crate::error::Result;
use crate::log::{Checkpoint, Inbox};
use crate::node::{PendingQuestion, StandingFailure, Waiting};

/// A thread as it stands, without its types.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadView {
    /// Its summary.
    pub summary: Summary,
    /// The checkpoint at its head, without that checkpoint's changes.
    pub head: Option<Checkpoint>,
    /// The questions that wait for an answer.
    pub questions: Vec<PendingQuestion>,
    /// The message of the error that ended the last run.
    pub error: Option<String>,
    /// All that its tasks wait for, the questions included.
    pub waits: Vec<Waiting>,
    /// By name, how many signals wait in its inbox.
    pub signals: BTreeMap<String, usize>,
    /// Why its unfinished tasks have set signals aside.
    pub refused_signals: Vec<String>,
    /// The failures of steps and calls that stand.
    pub failures: Vec<StandingFailure>,
    /// The totals that its steps have added with [`Step::add_usage`](crate::Step::add_usage).
    pub usage: BTreeMap<String, u64>,
}

impl Archive {
    /// One thread as it stands.
    pub async fn show(&self, thread: &str) -> Result<ThreadView> {
        let reader = self.reader(thread);
        let summary = reader.existing_summary().await?;
        let fold = reader.fold(summary.base..summary.tip.next).await?;
        let progress = &fold.execution.progress;
        let taken = &summary.header.signals_taken;
        let signals = self
            .logs
            .read(thread, |inbox: &Inbox| inbox.counts(taken))
            .await?;
        Ok(ThreadView {
            summary,
            head: Checkpoint::at_head(&fold, Vec::new()),
            questions: progress
                .pending()
                .filter_map(PendingQuestion::new)
                .collect(),
            error: fold.execution.error().map(String::from),
            waits: Waiting::all(progress),
            signals,
            refused_signals: progress.refused_signals(),
            failures: StandingFailure::all(progress),
            usage: fold.execution.usage.clone(),
        })
    }
}
