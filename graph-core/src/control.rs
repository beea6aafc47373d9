//! Asking runs to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use tokio::sync::Notify;

/// Stops the runs that it was given to with [`Run::control`](crate::Run::control). Clones act as one.
///
/// A run's future returns only when all of its tasks are gone.
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<(AtomicU8, Notify)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Drain = 1,
    Cancel = 2,
}

impl Control {
    /// One that has not been used.
    pub fn new() -> Self {
        Self::default()
    }

    /// Drops the running tasks now. Finished ones stay recorded.
    pub fn cancel(&self) {
        self.request(Request::Cancel);
    }

    /// Lets the running tasks finish and starts no more. Recovery continues a drained run.
    pub fn drain(&self) {
        self.request(Request::Drain);
    }

    fn request(&self, request: Request) {
        self.0.0.fetch_max(request as u8, Ordering::SeqCst);
        self.0.1.notify_waiters();
    }

    /// Cancelling counts as draining too.
    #[inline]
    pub(crate) fn has(&self, request: Request) -> bool {
        self.0.0.load(Ordering::SeqCst) >= request as u8
    }

    pub(crate) async fn until(&self, request: Request) {
        loop {
            let changed = self.0.1.notified();
            if self.has(request) {
                return;
            }
            changed.await;
        }
    }
}
