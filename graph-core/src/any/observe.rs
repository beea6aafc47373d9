//! Gives an observer the events of a run while the run is awaited.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::event::AnyEvent;
use super::request::Observer;
use super::schemas::Schemas;
use crate::error::Error;
use crate::node::{EventSender, RawEvent};
use crate::runtime::{Event, Run};
use crate::state::State;

/// A run's events, and who is to get them.
pub(super) struct Feed {
    events: mpsc::Receiver<RawEvent>,
    observer: Observer,
}

/// Has `run` send its events if there is an observer, and passes the other end to [`observe`].
pub(super) fn connect<S: State>(
    run: Run<S>,
    observer: Option<Observer>,
    feed_sender: oneshot::Sender<Feed>,
) -> Run<S> {
    let Some(observer) = observer else {
        return run;
    };
    let (sender, events) = EventSender::channel(&observer.topics);
    match feed_sender.send(Feed { events, observer }) {
        Ok(()) => run.send_events_to(sender),
        Err(_) => run,
    }
}

/// Awaits `work`, and meanwhile delivers the events of its run. The feed comes through a channel,
/// because an engine learns only in the course of `work` whether there is a run and an observer.
pub(super) async fn observe<S: State, F: Future>(
    work: F,
    mut feed: oneshot::Receiver<Feed>,
    schemas: &Arc<Schemas>,
) -> F::Output {
    let mut work = pin!(work);
    let connected = async {
        match (&mut feed).await {
            Ok(feed) => feed,
            Err(_) => pending().await,
        }
    };
    let mut feed = tokio::select! {
        biased;
        connected = connected => connected,
        output = &mut work => {
            if let Ok(mut feed) = feed.try_recv() {
                feed.deliver_rest::<S>(schemas);
            }
            return output;
        }
    };
    loop {
        tokio::select! {
            output = &mut work => {
                feed.deliver_rest::<S>(schemas);
                return output;
            }
            Some(event) = feed.events.recv() => feed.deliver::<S>(event, schemas),
        }
    }
}

impl Feed {
    fn deliver_rest<S: State>(&mut self, schemas: &Arc<Schemas>) {
        while let Ok(event) = self.events.try_recv() {
            self.deliver::<S>(event, schemas);
        }
    }

    fn deliver<S: State>(&mut self, event: RawEvent, schemas: &Arc<Schemas>) {
        let Some(event) = Event::<S>::from_raw(event) else {
            return;
        };
        let call = || (self.observer.on_event)(AnyEvent::new(event, schemas));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(call)) {
            tracing::warn!(error = %Error::from_panic(panic), "`on_event` failed");
        }
    }
}
