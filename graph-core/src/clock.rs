//! The one source of time.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// Tells the time for deadlines, timers, timeouts, backoff and lifetimes.
#[async_trait]
pub trait Clock: Send + Sync + 'static {
    /// The current time. It may step back: history is never ordered by it.
    fn now(&self) -> SystemTime;

    /// Returns once [`now`](Self::now) has reached `time`.
    async fn sleep_until(&self, time: SystemTime);
}

#[async_trait]
impl<C: Clock + ?Sized> Clock for Arc<C> {
    fn now(&self) -> SystemTime {
        (**self).now()
    }

    async fn sleep_until(&self, time: SystemTime) {
        (**self).sleep_until(time).await;
    }
}

/// The machine's clock, which is the default.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SystemClock;

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    async fn sleep_until(&self, time: SystemTime) {
        if let Ok(left) = time.duration_since(self.now()) {
            tokio::time::sleep(left).await;
        }
    }
}

/// A clock that moves only when told to. Clones share one time.
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<watch::Sender<SystemTime>>);

impl ManualClock {
    /// A clock that stands at `now`.
    pub fn new(now: SystemTime) -> Self {
        Self(Arc::new(watch::Sender::new(now)))
    }

    /// Moves the time on and wakes whatever is due.
    pub fn advance(&self, by: Duration) {
        self.0
            .send_modify(|now| *now = Time::from(*now).after(by).into());
    }

    /// Sets the time, also to an earlier one.
    pub fn set(&self, now: SystemTime) {
        self.0.send_replace(now);
    }
}

impl Default for ManualClock {
    /// A clock that stands at the start of 1970.
    fn default() -> Self {
        Self::new(UNIX_EPOCH)
    }
}

#[async_trait]
impl Clock for ManualClock {
    fn now(&self) -> SystemTime {
        *self.0.borrow()
    }

    async fn sleep_until(&self, time: SystemTime) {
        // The channel cannot close while `self` holds the sender.
        let _ = self.0.subscribe().wait_for(|now| *now >= time).await;
    }
}

/// A time as it is stored: microseconds since 1970.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Encode,
    Decode,
    Serialize,
    Deserialize,
)]
pub(crate) struct Time(pub(crate) u64);

impl Time {
    /// The end of the year 9999, which every back end and RFC 3339 can express.
    const LAST: u64 = 253_402_300_799_000_000;

    pub(crate) fn after(self, duration: Duration) -> Self {
        let micros = u64::try_from(duration.as_micros()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(micros).min(Self::LAST))
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(0).after(time.duration_since(UNIX_EPOCH).unwrap_or_default())
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        UNIX_EPOCH + Duration::from_micros(time.0.min(Time::LAST))
    }
}

/// Runs `future` until it ends or `clock` has moved on by `limit`.
pub(crate) async fn within<F: Future>(
    clock: &dyn Clock,
    limit: Duration,
    future: F,
) -> Option<F::Output> {
    let deadline = Time::from(clock.now()).after(limit);
    tokio::select! {
        biased;
        output = future => Some(output),
        () = clock.sleep_until(deadline.into()) => None,
    }
}
