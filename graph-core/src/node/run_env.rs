//! What all tasks of one run share.

use std::any::{Any, TypeId};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::events::{EventSender, Topic};
use crate::clock::{Clock, Time};
use crate::control::{Control, StopRequest};
use crate::log::Journal;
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
    pub settings: RunSettings,
    pub clock: Arc<dyn Clock>,
    pub store: Option<Store>,
    pub extensions: Extensions,
    /// `None` unless the run is streamed.
    pub events: Option<EventSender>,
    /// The run's own control, through which the thread is cancelled, and its caller's.
    pub controls: [Control; 2],
    /// One permit for each node that may run at a time, if the run has such a limit.
    pub permits: Option<Semaphore>,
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
    }

    pub(crate) async fn until_requested(&self, request: StopRequest) {
        let [own, callers] = &self.controls;
        tokio::select! {
            () = own.until_requested(request) => {}
            () = callers.until_requested(request) => {}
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

/// The values that nodes read with [`Context::get`](crate::Context::get), by type. Of two values of
/// one type, the later one counts.
#[derive(Clone, Default)]
pub(crate) struct Extensions(Vec<(TypeId, Arc<dyn Any + Send + Sync>)>);

impl Extensions {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.push((TypeId::of::<T>(), Arc::new(value)));
    }

    pub(crate) fn get<T: 'static>(&self) -> Option<&T> {
        let (_, value) = self.0.iter().rfind(|(id, _)| *id == TypeId::of::<T>())?;
        value.downcast_ref()
    }
}
