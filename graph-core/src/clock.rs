//! The one source of time.
//!
//! The runtime asks a [`Clock`] whenever it needs the time or has to wait. A test can therefore
//! give a graph a [`ManualClock`] and pass a week's deadline at once. Times cross the public API
//! as `SystemTime`, and are stored as [`Time`].

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// The source of time for deadlines, timers, timeouts, backoff and lifetimes.
#[async_trait]
pub trait Clock: Send + Sync + 'static {
    /// Returns the current time. The time may step back, since history is never ordered by it.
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

/// The operating system's clock, which is the default.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SystemClock;

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    async fn sleep_until(&self, time: SystemTime) {
        if let Ok(remaining) = time.duration_since(self.now()) {
            tokio::time::sleep(remaining).await;
        }
    }
}

/// A clock that moves only when told to. Clones share one time.
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<watch::Sender<SystemTime>>);

impl ManualClock {
    /// Makes a clock that stands at `now`.
    pub fn new(now: SystemTime) -> Self {
        Self(Arc::new(watch::Sender::new(now)))
    }

    /// Moves the time forward, and wakes the sleepers whose time has come.
    pub fn advance(&self, by: Duration) {
        self.0
            .send_modify(|now| *now = Time::from(*now).after(by).into());
    }

    /// Sets the time, which may be earlier than the current one.
    pub fn set(&self, now: SystemTime) {
        self.0.send_replace(now);
    }
}

impl Default for ManualClock {
    /// Makes a clock that stands at the start of 1970.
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
        let mut times = self.0.subscribe();
        // The channel cannot close while `self` holds the sender.
        let _ = times.wait_for(|now| *now >= time).await;
    }
}

/// A time as it is stored: microseconds since 1970.
///
/// Conversions and sums never fail. They clamp to the range from 1970 to the end of the year 9999.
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
    const MAX_MICROS: u64 = 253_402_300_799_000_000;

    /// No time is later than this one.
    pub(crate) const LATEST: Self = Self(Self::MAX_MICROS);

    /// The wake time for work that arises at this time and is due at once.
    ///
    /// It lies a minute back, so that an engine whose clock is a little behind does not wait. It lies
    /// no further back, since due work is done in the order of wake times and would hold up timers.
    pub(crate) fn at_once(self) -> Self {
        let minute = Self(0).after(Duration::from_secs(60));
        Self(self.0.saturating_sub(minute.0))
    }

    /// Returns the time that is `duration` later.
    pub(crate) fn after(self, duration: Duration) -> Self {
        let micros = u64::try_from(duration.as_micros()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(micros).min(Self::MAX_MICROS))
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self(0).after(since_epoch)
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        UNIX_EPOCH + Duration::from_micros(time.0.min(Time::MAX_MICROS))
    }
}

/// Runs `future` with a timeout. Returns `None` if `clock` advances by `limit` before it ends.
pub(crate) async fn within<F: Future>(
    clock: &dyn Clock,
    limit: Duration,
    future: F,
) -> Option<F::Output> {
    let deadline = Time::from(clock.now()).after(limit);
    tokio::select! {
        // A future that is ready wins, even if the deadline has passed too.
        biased;
        output = future => Some(output),
        () = clock.sleep_until(deadline.into()) => None,
    }
}
