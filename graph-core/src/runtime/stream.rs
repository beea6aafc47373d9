//! A run as a stream of events.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{FutureExt, Stream, StreamExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::event::Event;
use super::execute::execute;
use super::outcome::Outcome;
use super::request::RunRequest;
use super::status::Status;
use crate::error::{Error, ErrorKind, Result};
use crate::log::LiveRun;
use crate::node::{EventSender, RawEvent, Topic};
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
    receiver: mpsc::Receiver<RawEvent>,
    /// The run has a tokio task of its own, so that it can be cancelled and timed out while nobody
    /// reads. `None` once it has ended.
    run: Option<AbortOnDropHandle<Result<Status<S>>>>,
    /// How the run ended. It is yielded after the events that are still in the channel.
    last: Option<Result<Event<S>>>,
    writer: u64,
}

debug_by_name!(Events<S>, [S: State]);

impl<S: State> Events<S> {
    pub(super) fn spawn(mut request: RunRequest<S>, topics: &[Topic]) -> Self {
        let (sender, receiver) = EventSender::channel(topics);
        request.options.events = Some(sender);
        let writer = request.options.writer;
        let run = tokio::spawn(execute(request).in_current_span());
        Self {
            receiver,
            run: Some(AbortOnDropHandle::new(run)),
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
        if let Some(run) = &mut self.run
            && let Poll::Ready(joined) = run.poll_unpin(cx)
        {
            self.last = Some(match joined {
                Ok(Ok(status)) => Ok(Event::End(Outcome::from_status(status))),
                Ok(Err(error)) => Err(error),
                Err(cause) => Err(Error::new(ErrorKind::Node, "the run was lost").caused_by(cause)),
            });
            self.run = None;
            // A context that outlives the run would otherwise keep the channel open.
            self.receiver.close();
        }
        while let Some(raw) = ready!(self.receiver.poll_recv(cx)) {
            if let Some(event) = Event::from_raw(raw) {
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
    /// The run's task is aborted a moment later, and the thread must not seem busy until then.
    fn drop(&mut self) {
        LiveRun::unregister(self.writer);
    }
}
