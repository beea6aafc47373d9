//! Asking runs to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use tokio::sync::Notify;

/// Stops the runs that it was given to with [`Run::control`](crate::Run::control). Clones act as one.
///
/// A run's future returns only when all of its tasks are gone.
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    /// The strongest [`StopRequest`] so far, or 0.
    strongest: AtomicU8,
    changed: Notify,
}

/// A stronger request includes the weaker one: a run that is cancelled is drained too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StopRequest {
    Drain = 1,
    Cancel = 2,
}

impl Control {
    /// A control through which no stop has been asked for yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Drops the running tasks now. Finished ones stay recorded.
    pub fn cancel(&self) {
        self.request(StopRequest::Cancel);
    }

    /// Lets the running tasks finish and starts no more. Recovery continues a drained run.
    pub fn drain(&self) {
        self.request(StopRequest::Drain);
    }

    #[inline]
    pub(crate) fn is_requested(&self, request: StopRequest) -> bool {
        self.0.strongest.load(Ordering::SeqCst) >= request as u8
    }

    pub(crate) async fn until_requested(&self, request: StopRequest) {
        loop {
            // Listening begins before the test, so that a request between the two is not missed.
            let changed = self.0.changed.notified();
            if self.is_requested(request) {
                return;
            }
            changed.await;
        }
    }

    fn request(&self, request: StopRequest) {
        self.0.strongest.fetch_max(request as u8, Ordering::SeqCst);
        self.0.changed.notify_waiters();
    }
}
