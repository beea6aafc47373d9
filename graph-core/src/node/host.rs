//! What all tasks of one run share.

use std::any::{Any, TypeId};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::{Topic, Watcher};
use crate::clock::{Clock, Time};
use crate::control::{Control, Request};
use crate::log::Journal;
use crate::record::{Id, Settings};
use crate::store::Store;

pub(crate) struct Host {
    /// Empty for a run without a thread.
    pub thread: Arc<str>,
    pub branch: Id,
    pub journal: Arc<Journal>,
    pub settings: Settings,
    pub clock: Arc<dyn Clock>,
    pub store: Option<Store>,
    pub extensions: Extensions,
    pub watcher: Option<Watcher>,
    /// The run's own, and its caller's.
    pub controls: [Control; 2],
    /// One for each node that may run at a time.
    pub permits: Option<Semaphore>,
    pub spawned: TaskTracker,
    /// How long a paused task's steps may go on.
    pub grace: Duration,
    /// Runs tasks again that are still waiting for their answers.
    pub rerun_parked: bool,
    /// A timer woke the run, so nobody has said to go past a breakpoint.
    pub woken: bool,
}

impl Host {
    #[inline]
    pub(crate) fn now(&self) -> Time {
        self.clock.now().into()
    }

    #[inline]
    pub(crate) fn watching(&self, topic: Topic) -> Option<&Watcher> {
        self.watcher.as_ref().filter(|watcher| watcher.wants(topic))
    }

    #[inline]
    pub(crate) fn asked_to(&self, request: Request) -> bool {
        self.controls.iter().any(|control| control.has(request))
    }

    pub(crate) async fn until(&self, request: Request) {
        tokio::select! {
            () = self.controls[0].until(request) => {}
            () = self.controls[1].until(request) => {}
        }
    }

    /// Waits for `time`, and returns false if the run is drained first.
    pub(crate) async fn wait_until(&self, time: Time) -> bool {
        tokio::select! {
            biased;
            () = self.until(Request::Drain) => false,
            () = self.clock.sleep_until(time.into()) => true,
        }
    }
}

/// Values by type. Of two with one type, the later counts.
#[derive(Clone, Default)]
pub(crate) struct Extensions(Vec<(TypeId, Arc<dyn Any + Send + Sync>)>);

impl Extensions {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.push((TypeId::of::<T>(), Arc::new(value)));
    }

    pub(crate) fn get<T: 'static>(&self) -> Option<&T> {
        self.0
            .iter()
            .rfind(|(id, _)| *id == TypeId::of::<T>())?
            .1
            .downcast_ref()
    }
}
