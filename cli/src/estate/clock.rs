//! The clock that `--now` sets.

use std::time::{Duration, Instant, SystemTime};

use stepgraph::{Clock, SystemClock, async_trait};

/// A clock that starts at a given time. It runs on from there, so that timeouts still end.
pub(super) struct ShiftedClock {
    /// What this clock read when it was made.
    start_time: SystemTime,
    made_at: Instant,
}

impl ShiftedClock {
    pub(super) fn starting_at(start_time: SystemTime) -> Self {
        Self {
            start_time,
            made_at: Instant::now(),
        }
    }
}

#[async_trait]
impl Clock for ShiftedClock {
    /// The clock advances in whole seconds, so that a quick turn sees exactly the given time.
    fn now(&self) -> SystemTime {
        self.start_time + Duration::from_secs(self.made_at.elapsed().as_secs())
    }

    async fn sleep_until(&self, time: SystemTime) {
        let wait = time.duration_since(self.now()).unwrap_or_default();
        let real_clock = SystemClock::default();
        real_clock.sleep_until(real_clock.now() + wait).await;
    }
}
