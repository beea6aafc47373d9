//! A run as a stream of events.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{FutureExt, Stream, StreamExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::execute::execute;
use super::request::Request;
use super::{Event, Outcome, Status};
use crate::error::{Error, ErrorKind, Result};
use crate::log::LiveRun;
use crate::node::{Signal, Topic, Watcher};
use crate::state::State;

/// The events of a run, as a [`Stream`]. It ends with [`Event::End`] or an error.
///
/// The run waits when 256 events are unread. Dropping the stream stops the run, as a crash would.
///
/// ```
/// # use stepgraph::*;
/// # #[derive(State, Clone, Default)] struct Tally { #[state(add)] total: u64 }
/// # #[tokio::main] async fn main() -> Result<()> {
/// # let mut graph = Graph::<Tally>::builder("tally");
/// # let count = graph.node_fn("count", |_, _| async { Ok(Tally::update().total(1)) });
/// # graph.edge(START, count);
/// # let database = MemoryCheckpointer::new();
/// # let graph = graph.build()?.with_checkpointer(database.clone());
/// let mut events = graph.run(Tally::update()).stream(&[Topic::Updates]);
/// while let Some(event) = events.next().await {
///     if let Event::Update { node, .. } = event? {
///         assert_eq!(node, "count");
///     }
/// }
/// # Ok(()) }
/// ```
#[must_use = "dropping the stream stops the run"]
pub struct Events<S: State> {
    signals: mpsc::Receiver<Signal>,
    // The run has its own task, so that it can be cancelled and timed out while nobody reads.
    run: Option<AbortOnDropHandle<Result<Status<S>>>>,
    last: Option<Result<Event<S>>>,
    writer: u64,
}

debug_by_name!(Events<S>, [S: State]);

impl<S: State> Events<S> {
    pub(super) fn spawn(mut request: Request<S>, topics: &[Topic]) -> Self {
        let (watcher, signals) = Watcher::new(topics);
        request.options.watcher = Some(watcher);
        let writer = request.options.writer;
        let run = Some(AbortOnDropHandle::new(tokio::spawn(
            execute(request).in_current_span(),
        )));
        Self {
            signals,
            run,
            last: None,
            writer,
        }
    }

    /// The next event, without importing a stream extension trait.
    pub async fn next(&mut self) -> Option<Result<Event<S>>> {
        StreamExt::next(self).await
    }
}

impl<S: State> Unpin for Events<S> {}

impl<S: State> Stream for Events<S> {
    type Item = Result<Event<S>>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(Poll::Ready(joined)) = self.run.as_mut().map(|run| run.poll_unpin(cx)) {
            let lost =
                |cause| Err(Error::new(ErrorKind::Node, "the run was lost").caused_by(cause));
            self.last = Some(
                joined
                    .unwrap_or_else(lost)
                    .map(|status| Event::End(Outcome::from_status(status))),
            );
            self.run = None;
            // A context that outlives the run would otherwise keep the channel open.
            self.signals.close();
        }
        while let Some(signal) = ready!(self.signals.poll_recv(cx)) {
            if let Some(event) = Event::from_signal(signal) {
                return Poll::Ready(Some(Ok(event)));
            }
        }
        if self.run.is_some() {
            Poll::Pending
        } else {
            Poll::Ready(self.last.take())
        }
    }
}

impl<S: State> Drop for Events<S> {
    /// The run's task ends a moment later, and the thread must not seem busy until then.
    fn drop(&mut self) {
        LiveRun::forget(self.writer);
    }
}
