//! Retries and timeouts.

use std::sync::Arc;
use std::time::Duration;

use crate::clock::Time;
use crate::error::{Error, ErrorKind};
use crate::record::{Attempts, StoredError};

/// How a node or a step is retried and timed out. What it leaves open, the graph's defaults decide.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Policy {
    pub(crate) retry: Option<Retry>,
    pub(crate) timeout: Option<Duration>,
}

impl Policy {
    /// No retry and no timeout.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tries again after a failure.
    pub fn retry(self, retry: Retry) -> Self {
        Self {
            retry: Some(retry),
            ..self
        }
    }

    /// Fails an attempt that takes longer than this.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// Takes from `defaults` whatever this policy leaves open.
    pub(crate) fn or(self, defaults: &Self) -> Self {
        Self {
            retry: self.retry.or_else(|| defaults.retry.clone()),
            timeout: self.timeout.or(defaults.timeout),
        }
    }
}

/// The longest wait, unless a retry is given another or begins with a longer one.
const DEFAULT_MAX_WAIT: Duration = Duration::from_secs(128);

/// When to try again. The count and the time of the next attempt survive a restart.
///
/// The first wait is 500 ms; each is twice the last, up to 128 s, and a random part of up to half
/// is taken off.
#[derive(Clone)]
#[must_use]
pub struct Retry {
    attempts: u32,
    first: Duration,
    factor: f64,
    longest: Duration,
    has_max_wait: bool,
    jitter: bool,
    when: Option<ErrorFn<bool>>,
    wait_from: Option<ErrorFn<Option<Duration>>>,
}

type ErrorFn<T> = Arc<dyn Fn(&Error) -> T + Send + Sync>;

impl Retry {
    /// At most this many attempts, the first included.
    pub fn attempts(attempts: u32) -> Self {
        Self {
            attempts,
            first: Duration::from_millis(500),
            factor: 2.0,
            longest: DEFAULT_MAX_WAIT,
            has_max_wait: false,
            jitter: true,
            when: None,
            wait_from: None,
        }
    }

    /// The first wait, and the factor from each wait to the next.
    ///
    /// Waits grow up to 128 s. If the first is longer than that, they grow without a limit.
    /// [`max_wait`](Self::max_wait) sets the limit in either case.
    pub fn backoff(self, first: Duration, factor: f64) -> Self {
        let longest = if first > DEFAULT_MAX_WAIT && !self.has_max_wait {
            Duration::MAX
        } else {
            self.longest.max(first)
        };
        Self {
            first,
            factor,
            longest,
            ..self
        }
    }

    /// The longest wait.
    pub fn max_wait(self, longest: Duration) -> Self {
        Self {
            longest,
            has_max_wait: true,
            ..self
        }
    }

    /// Whether waits are shortened at random, so that many callers do not return together.
    pub fn jitter(self, jitter: bool) -> Self {
        Self { jitter, ..self }
    }

    /// Retries only the errors that pass `test`. [`Error::downcast_ref`] finds your own.
    pub fn when(self, test: impl Fn(&Error) -> bool + Send + Sync + 'static) -> Self {
        Self {
            when: Some(Arc::new(test)),
            ..self
        }
    }

    /// Lets an error name the wait itself, as an HTTP `Retry-After` does.
    pub fn wait_from(
        self,
        read: impl Fn(&Error) -> Option<Duration> + Send + Sync + 'static,
    ) -> Self {
        Self {
            wait_from: Some(Arc::new(read)),
            ..self
        }
    }

    /// Counts one more failure, and says when to try again. `None` means that no attempt follows.
    pub(super) fn next_attempt(
        &self,
        error: &Error,
        so_far: &Attempts,
        now: Time,
    ) -> Option<Attempts> {
        let failed = so_far.failed.saturating_add(1);
        if failed >= self.attempts || !self.applies_to(error) {
            return None;
        }
        let named_wait = self.wait_from.as_ref().and_then(|read| read(error));
        let wait = named_wait.unwrap_or_else(|| self.backoff_after(so_far.failed));
        Some(Attempts {
            failed,
            retry_at: now.after(wait),
            last_error: StoredError::new(error).message,
            failed_at: now,
        })
    }

    fn applies_to(&self, error: &Error) -> bool {
        // These are mistakes in the program, which another attempt would only repeat. An undo that
        // fails has had its own retries.
        use ErrorKind::{Conflict, Diverged, StepLimit, Undo, Usage};
        if let Usage | Conflict | StepLimit | Diverged | Undo = error.kind() {
            return false;
        }
        self.when.as_ref().is_none_or(|test| test(error))
    }

    fn backoff_after(&self, earlier_failures: u32) -> Duration {
        let seconds = self.first.as_secs_f64() * self.factor.powf(f64::from(earlier_failures));
        let wait = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        let wait = wait.min(self.longest);
        if self.jitter {
            wait - wait.mul_f64(fastrand::f64() / 2.0)
        } else {
            wait
        }
    }
}

impl std::fmt::Debug for Retry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Retry")
            .field("attempts", &self.attempts)
            .field("first", &self.first)
            .finish_non_exhaustive()
    }
}

pub(crate) fn timed_out(limit: Duration) -> Error {
    Error::new(
        ErrorKind::Timeout,
        format!("timed out after {}", humantime::format_duration(limit)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn waits_in_seconds(retry: Retry) -> [u64; 4] {
        let retry = retry.jitter(false);
        [0, 1, 2, 3].map(|failures| retry.backoff_after(failures).as_secs())
    }

    #[test]
    fn a_first_wait_above_the_default_limit_lifts_that_limit_and_no_other() {
        let short = Retry::attempts(5).backoff(50 * SECOND, 2.0);
        assert_eq!(waits_in_seconds(short), [50, 100, 128, 128]);

        let long = Retry::attempts(5).backoff(200 * SECOND, 2.0);
        assert_eq!(waits_in_seconds(long.clone()), [200, 400, 800, 1600]);
        assert!(long.backoff_after(u32::MAX) > 1600 * SECOND);

        let limited_after = long.max_wait(500 * SECOND);
        assert_eq!(waits_in_seconds(limited_after), [200, 400, 500, 500]);
        let limited_before = Retry::attempts(5)
            .max_wait(500 * SECOND)
            .backoff(200 * SECOND, 2.0);
        assert_eq!(waits_in_seconds(limited_before), [200, 400, 500, 500]);
    }
}
