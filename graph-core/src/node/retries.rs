//! Counting failures and waiting between attempts, for nodes and steps alike.

use super::attempt::Attempt;
use super::pause::Pause;
use super::policy::Retry;
use crate::error::{Error, Result};
use crate::record::{Attempts, Awaited, TaskRecord};

/// The retries of one node or one step.
///
/// Each failure that is followed by another attempt is recorded with the time of that attempt, so
/// neither the count nor the wait starts anew after a crash.
pub(crate) struct Retries<'a> {
    policy: Option<&'a Retry>,
    /// The step's key, or `None` for the node itself.
    step: Option<&'a str>,
    attempts: Attempts,
}

impl<'a> Retries<'a> {
    pub(crate) fn of_node(policy: Option<&'a Retry>, recorded: Attempts) -> Self {
        Self {
            policy,
            step: None,
            attempts: recorded,
        }
    }

    pub(super) fn of_step(policy: Option<&'a Retry>, key: &'a str, attempt: &Attempt) -> Self {
        let recorded = attempt.recorded(|progress| progress.step_attempts.get(key).cloned());
        Self {
            policy,
            step: Some(key),
            attempts: recorded.unwrap_or_default(),
        }
    }

    /// Waits until the next attempt may begin, and returns its number. The inner error says why the
    /// task has to pause instead.
    pub(crate) async fn next_attempt(&self, attempt: &Attempt) -> Result<Result<u32, Pause>> {
        let so_far = &self.attempts;
        if so_far.failed > 0 {
            let awaited = Awaited::Retry(so_far.last_error.clone());
            if let Some(pause) = attempt
                .wait_or_park(self.step, so_far.retry_at, awaited)
                .await?
            {
                return Ok(Err(pause));
            }
        }
        Ok(Ok(so_far.failed.saturating_add(1)))
    }

    /// Records that an attempt has failed, and returns whether another follows.
    pub(crate) async fn after_failure(&mut self, attempt: &Attempt, error: &Error) -> Result<bool> {
        let now = attempt.env().now();
        let next = self
            .policy
            .and_then(|policy| policy.next_attempt(error, &self.attempts, now));
        let Some(next) = next else {
            // Whoever continues the failed thread gets all the attempts again. This record can wait
            // for the write that reports the failure.
            if self.attempts.failed > 0 {
                self.record(attempt, Attempts::default())?;
            }
            return Ok(false);
        };
        tracing::debug!(%error, failed = next.failed, step = self.step, "another attempt follows");
        self.record(attempt, next)?;
        attempt.persist().await?;
        Ok(true)
    }

    fn record(&mut self, attempt: &Attempt, attempts: Attempts) -> Result<()> {
        self.attempts = attempts.clone();
        let key = self.step.map(String::from);
        attempt.record_for(self.step, TaskRecord::Failed { key, attempts })
    }
}
