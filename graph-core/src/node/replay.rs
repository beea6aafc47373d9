//! The rules that keep a node which runs again in line with what it did before.
//!
//! Every step, wait and call passes through here. It takes a key, and either finds its result in the
//! record or is *new work*. Before new work begins, the failures that may have led the node to it
//! are recorded, and a strict node must have read all of its record.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::timeout;

use super::attempt::Attempt;
use super::key::Key;
use super::pause::Pause;
use super::work::recorded_keys;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{StoredError, TaskRecord};

/// How long a replay may stand still before it counts as having left its record. Until then, another
/// branch of the node may be about to read on. This is real time, which a test's clock cannot stop.
pub(crate) const REPLAY_PATIENCE: Duration = Duration::from_secs(1);

impl Attempt {
    /// Notes what earlier attempts have recorded, so that what this one leaves unread can be told.
    pub(crate) fn begin_replay(&self, is_strict: bool) {
        let recorded =
            self.recorded(|progress| Some((recorded_keys(progress), progress.may_diverge)));
        if let Some((keys, may_diverge)) = recorded {
            let mut work = self.work.lock();
            work.unread = keys;
            work.is_strict = is_strict && !may_diverge;
        }
    }

    /// The keys that the node has left unread, now that it has returned. For a strict node, that is an
    /// error.
    pub(crate) fn end_replay(&self) -> Result<Vec<String>> {
        let work = self.work.lock();
        let unread: Vec<String> = work.unread.iter().cloned().collect();
        if work.is_strict && !unread.is_empty() {
            return Err(diverged("ended", &unread));
        }
        Ok(unread)
    }

    /// Takes `key` for one step, wait or call. It fails where none of them can be recorded.
    pub(crate) fn use_key(&self, key: &Key) -> Result<()> {
        self.check_not_ended()?;
        if self.is_inside_step() {
            return Err(Error::usage(format!(
                "`{key}` is used inside a step, which cannot ask, sleep or nest"
            )));
        }
        let mut work = self.work.lock();
        if !work.used_keys.insert(key.0.clone()) {
            return Err(Error::usage(format!(
                "the key `{key}` is used twice; in a loop, use `(\"{key}\", round)`"
            )));
        }
        if work.unread.remove(&key.0) && work.is_strict {
            self.activity.changed.notify_waiters();
        }
        Ok(())
    }

    /// Counts the work of a compound step as read, since the step's own result stands for it.
    pub(super) fn skip_keys_under(&self, prefix: &str) {
        let mut skipped = self.question_keys();
        skipped.retain(|key| key.starts_with(prefix));
        let mut work = self.work.lock();
        work.used_keys.extend(skipped);
        work.unread.retain(|key| !key.starts_with(prefix));
        if work.is_strict {
            self.activity.changed.notify_waiters();
        }
    }

    pub(super) fn has_used_keys_under(&self, prefix: &str) -> bool {
        let work = self.work.lock();
        work.used_keys.iter().any(|key| key.starts_with(prefix))
    }

    /// The keys of the questions that earlier attempts asked, and that this one has not come to.
    pub(super) fn unread_questions(&self) -> BTreeSet<String> {
        let mut keys = self.question_keys();
        let work = self.work.lock();
        keys.retain(|key| !work.used_keys.contains(key));
        keys
    }

    fn question_keys(&self) -> BTreeSet<String> {
        let keys = self.recorded(|progress| {
            let waits = progress.waits.iter();
            let questions = waits.filter(|(_, wait)| wait.question.is_some());
            let keys = questions.map(|(key, wait)| wait.group.as_ref().unwrap_or(key));
            Some(keys.cloned().collect())
        });
        keys.unwrap_or_default()
    }

    /// Returns when the node may begin the work under `key`, which the record does not hold.
    pub(crate) async fn before_new_work(&self, key: &Key) -> Result<()> {
        self.wait_until_record_is_read(key).await?;
        let Some(recorded) = self.record_recent_failures()? else {
            return Ok(());
        };
        // The work may be a consequence of a failure. If a crash lost the failure and kept the work's
        // effect, the rerun could succeed where this attempt has already given up.
        self.flush().await?;
        let mut work = self.work.lock();
        work.failures_flushed = work.failures_flushed.max(recorded);
        Ok(())
    }

    /// Returns how many failures have been recorded, unless all of them are durable.
    fn record_recent_failures(&self) -> Result<Option<u64>> {
        let mut work = self.work.lock();
        for (key, error) in std::mem::take(&mut work.recent_failures) {
            self.record(TaskRecord::FailureStands { key, error })?;
            work.failures_recorded += 1;
        }
        let is_durable = work.failures_flushed == work.failures_recorded;
        Ok((!is_durable).then_some(work.failures_recorded))
    }

    /// Notes a failure that the node is about to be given. It stands if the node goes on from it.
    pub(crate) async fn deliver_failure(&self, key: &Key, error: StoredError) {
        // Work that was started together with the failed one is no consequence of it. This lets it
        // begin first, even if the failure came at once.
        tokio::task::yield_now().await;
        let mut work = self.work.lock();
        work.recent_failures.push((key.0.clone(), error));
    }

    /// The failure that stands under `key`, if any.
    pub(crate) async fn standing_failure(&self, key: &Key) -> Option<StoredError> {
        let error = self.recorded(|progress| progress.failures.get(&key.0).cloned())?;
        // The failure may make the node drop its other branches, so they read their records first.
        {
            let _in_flight = self.begin_step();
            tokio::task::yield_now().await;
        }
        while self.is_unwinding() {
            let changed = self.activity.changed.notified();
            if !self.has_work_in_flight() {
                break;
            }
            changed.await;
        }
        Some(error)
    }

    /// Ends the attempt with an error that the node cannot catch. This never returns.
    pub(crate) async fn abort<T>(&self, error: Error) -> T {
        self.mark_aborted(error);
        std::future::pending().await
    }

    fn mark_aborted(&self, error: Error) {
        self.work.lock().abort.get_or_insert(error);
        self.mark_paused(Pause::Waiting);
    }

    pub(crate) fn is_aborted(&self) -> bool {
        self.work.lock().abort.is_some()
    }

    pub(crate) fn take_abort(&self) -> Option<Error> {
        self.work.lock().abort.take()
    }

    /// The attempt is aborted too if this fails, so catching the error gets the node nowhere.
    async fn wait_until_record_is_read(&self, key: &Key) -> Result<()> {
        loop {
            let changed = self.activity.changed.notified();
            if !self.must_read_record() {
                return Ok(());
            }
            let has_read_on = !self.is_aborted() && timeout(REPLAY_PATIENCE, changed).await.is_ok();
            if !has_read_on && self.must_read_record() {
                let unread: Vec<String> = self.work.lock().unread.iter().cloned().collect();
                let error = diverged(&format!("came to `{key}`"), &unread);
                self.mark_aborted(error.clone());
                return Err(error);
            }
        }
    }

    fn must_read_record(&self) -> bool {
        let work = self.work.lock();
        work.is_strict && !work.unread.is_empty()
    }
}

fn diverged(what_it_did: &str, unread: &[String]) -> Error {
    let message = format!(
        "has left its record: it {what_it_did} without reading {}; what decides its way must come \
         from its input or from a step",
        list_keys(unread)
    );
    Error::new(ErrorKind::Diverged, message)
}

/// Names the first few of `keys`, for a message.
pub(crate) fn list_keys(keys: &[String]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<String> = keys
        .iter()
        .take(SHOWN)
        .map(|key| format!("`{key}`"))
        .collect();
    match keys.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
