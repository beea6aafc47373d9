//! Pausing an attempt, and keeping count of what its node has under way.
//!
//! A node is one future, which may poll several branches. When one of them has to wait, the driver
//! needs to know whether any other is still at work before it drops the future.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Waker;

use super::attempt::Attempt;
use super::pause::Pause;

impl Attempt {
    /// Counts a step as in flight until the guard is dropped. If the attempt pauses meanwhile, the
    /// step gets the grace period to finish.
    pub(crate) fn begin_step(&self) -> InFlight<'_> {
        InFlight::begin(self, &self.activity.steps_in_flight)
    }

    /// Counts a call as in flight until the guard is dropped. If the attempt pauses meanwhile, the
    /// called graph runs on until it ends or pauses too, as a parallel task would.
    pub(crate) fn begin_call(&self) -> InFlight<'_> {
        InFlight::begin(self, &self.activity.calls_in_flight)
    }

    /// Counts a step as held back until the guard is dropped.
    pub(super) fn hold_back_step(&self) -> InFlight<'_> {
        InFlight::begin(self, &self.activity.steps_held_back)
    }

    /// Whether any branch of the node will go on by itself.
    pub(crate) fn is_busy(&self) -> bool {
        self.has_work_in_flight() || self.activity.steps_held_back.load(Ordering::SeqCst) > 0
    }

    /// From now on, a wait in one branch of the node does not stop its other branches.
    pub(crate) fn let_branches_run_on(&self) {
        self.activity.branches_run_on.store(true, Ordering::SeqCst);
    }

    /// Whether the attempt is paused only because some branch waits, while the others may go on.
    pub(crate) fn branches_run_on(&self) -> bool {
        self.activity.branches_run_on.load(Ordering::SeqCst)
            && self.paused() == Some(Pause::Waiting)
            && self.work.lock().abort.is_none()
    }

    /// Why no step or call may begin, if so. A paused task is about to be dropped, unless its
    /// branches run on. One that unwinds pauses wherever its record ends, and is not dropped for that.
    pub(crate) fn pause_for_new_work(&self) -> Option<Pause> {
        let pause = self.paused()?;
        if self.branches_run_on() || self.is_unwinding() {
            return None;
        }
        Some(pause)
    }

    pub(crate) fn has_calls_in_flight(&self) -> bool {
        self.activity.calls_in_flight.load(Ordering::SeqCst) > 0
    }

    pub(crate) fn has_work_in_flight(&self) -> bool {
        self.activity.steps_in_flight.load(Ordering::SeqCst) > 0 || self.has_calls_in_flight()
    }

    pub(crate) fn begin_unwinding(&self) {
        self.activity.is_unwinding.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_unwinding(&self) -> bool {
        self.activity.is_unwinding.load(Ordering::SeqCst)
    }

    pub(super) fn wake_driver(&self) {
        self.activity.driver_waker.wake();
    }

    /// Pauses the attempt. This never returns: the driver notices, and drops the node's future.
    pub(crate) async fn pause<T>(&self, reason: Pause) -> T {
        self.mark_paused(reason);
        std::future::pending().await
    }

    pub(super) fn mark_paused(&self, reason: Pause) {
        self.activity
            .pause
            .fetch_max(reason as u8, Ordering::SeqCst);
        self.activity.driver_waker.wake();
    }

    #[inline]
    pub(crate) fn paused(&self) -> Option<Pause> {
        match self.activity.pause.load(Ordering::SeqCst) {
            0 => None,
            1 => Some(Pause::Waiting),
            _ => Some(Pause::Drained),
        }
    }

    /// Has `waker` woken when the attempt pauses, and when its last step in flight ends after that.
    pub(crate) fn wake_on_pause(&self, waker: &Waker) {
        self.activity.driver_waker.register(waker);
    }
}

/// Counts one step or call in one of an attempt's counters.
pub(crate) struct InFlight<'a> {
    attempt: &'a Attempt,
    count: &'a AtomicUsize,
}

impl<'a> InFlight<'a> {
    fn begin(attempt: &'a Attempt, count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::SeqCst);
        Self { attempt, count }
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let attempt = self.attempt;
        if self.count.fetch_sub(1, Ordering::SeqCst) > 1 {
            return;
        }
        attempt.activity.changed.notify_waiters();
        if attempt.is_unwinding() || attempt.paused().is_some() {
            attempt.wake_driver();
        }
    }
}
