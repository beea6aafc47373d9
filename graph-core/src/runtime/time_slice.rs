//! Keeps work that never has to wait from holding a tokio worker thread for long.

use std::time::{Duration, Instant};

const SLICE_LENGTH: Duration = Duration::from_micros(500);

/// The time since a loop last let other tokio tasks run.
pub(super) struct TimeSlice {
    began: Instant,
}

impl TimeSlice {
    pub(super) fn begin() -> Self {
        Self {
            began: Instant::now(),
        }
    }

    #[inline]
    pub(super) fn is_used_up(&self) -> bool {
        self.began.elapsed() > SLICE_LENGTH
    }

    /// Lets other tasks run, and then begins a new slice.
    pub(super) async fn yield_now(&mut self) {
        tokio::task::yield_now().await;
        self.began = Instant::now();
    }
}
