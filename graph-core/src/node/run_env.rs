//! What all tasks of one run share.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::events::{EventSender, Topic, UnreadWork};
use super::extensions::Extensions;
use crate::clock::{Clock, Time};
use crate::control::{Control, StopRequest};
use crate::error::{Error, Result};
use crate::log::{InternalLogs, Journal, Wanted};
use crate::progress::Arrivals;
use crate::record::{Id, RunSettings};
use crate::store::Store;

/// The services and settings of one run.
///
/// It is made when the run claims its thread, and none of its fields is replaced afterwards. The
/// root graph's driver, the drivers of its subgraphs and every task all use the same one.
pub(crate) struct RunEnv {
    /// Empty for a run without a thread.
    pub thread: Arc<str>,
    /// The branch of the thread's history, which goes into every idempotency key. A run that
    /// is not stored draws it on first use, which spares most such runs a system call.
    pub branch: OnceLock<Id>,
    pub journal: Arc<Journal>,
    /// The internal logs, such as the thread's inbox. `None` unless the run is stored.
    pub logs: Option<InternalLogs>,
    pub settings: RunSettings,
    pub clock: Arc<dyn Clock>,
    pub store: Option<Store>,
    pub extensions: Extensions,
    /// `None` unless the run is streamed.
    pub events: Option<EventSender>,
    /// The run's own control, through which the thread is cancelled, and its caller's.
    pub controls: [Control; 2],
    /// One permit for each node that may run at a time, if the run has such a limit.
    pub concurrency: Option<Semaphore>,
    /// Every tokio task that the run has spawned. The run ends only when they have.
    pub spawned: TaskTracker,
    /// How long the steps of a paused task may go on.
    pub grace_period: Duration,
    /// Whether tasks that still wait for their answers run again.
    pub rerun_parked: bool,
    /// A timer began the run. No caller has asked to go on, so the run passes no breakpoint.
    pub woken: bool,
    /// Whether values are decoded before they are written, to refuse those that cannot be.
    pub reads_back: bool,
    /// The thread was cancelled, and the run now cleans up. It heeds no more requests to stop.
    pub is_cancelling: AtomicBool,
    /// What the run's tasks have left unread, for its outcome.
    pub unread: Mutex<Vec<UnreadWork>>,
    /// What the tasks that a cancel has dropped want kept, until a driver commits it.
    pub partial_updates: Mutex<Vec<PartialUpdate>>,
}

/// An update from [`Context::keep_on_cancel`](crate::Context::keep_on_cancel).
pub(crate) struct PartialUpdate {
    /// The task that made it.
    pub path: Vec<u32>,
    pub update: Box<dyn Any + Send>,
}

impl RunEnv {
    #[inline]
    pub(crate) fn now(&self) -> Time {
        self.clock.now().into()
    }

    /// The sender of events, if the run is streamed and its reader wants this topic.
    #[inline]
    pub(crate) fn events_for(&self, topic: Topic) -> Option<&EventSender> {
        self.events.as_ref().filter(|events| events.wants(topic))
    }

    #[inline]
    pub(crate) fn is_requested(&self, request: StopRequest) -> bool {
        self.controls
            .iter()
            .any(|control| control.is_requested(request))
            && !self.is_cancelling()
    }

    pub(crate) async fn until_requested(&self, request: StopRequest) {
        if self.is_cancelling() {
            return std::future::pending().await;
        }
        let [own, callers] = &self.controls;
        tokio::select! {
            () = own.until_requested(request) => {}
            () = callers.until_requested(request) => {}
        }
    }

    pub(crate) fn begin_cancelling(&self) {
        self.is_cancelling.store(true, Ordering::SeqCst);
        // A reader that has stopped reading must not keep a cancelled run from ending.
        if let Some(events) = &self.events {
            events.stop_waiting_for_reader();
        }
    }

    pub(crate) fn is_cancelling(&self) -> bool {
        self.is_cancelling.load(Ordering::SeqCst)
    }

    /// Reads the signals and the ends of children that some waits could use.
    ///
    /// The read gets a tokio task of its own, so that a node which leaves its future unpolled does
    /// not keep the inbox locked.
    pub(crate) async fn read_arrivals(&self, wanted: Wanted) -> Result<Arrivals> {
        if wanted.is_empty() {
            return Ok(Arrivals::default());
        }
        let Some(logs) = self.logs.clone() else {
            return Ok(Arrivals::default());
        };
        let thread = self.thread.clone();
        let taken = self.journal.signals_taken();
        let now = self.now();
        let read = async move { logs.read_arrivals(&thread, wanted, &taken, now).await };
        match tokio::spawn(read).await {
            Ok(arrivals) => arrivals,
            Err(cause) => Err(Error::storage("the read of the inbox was lost", cause)),
        }
    }

    /// Waits for `time`. Returns false if the run is drained first.
    pub(crate) async fn sleep_unless_drained(&self, time: Time) -> bool {
        tokio::select! {
            biased;
            () = self.until_requested(StopRequest::Drain) => false,
            () = self.clock.sleep_until(time.into()) => true,
        }
    }
}
