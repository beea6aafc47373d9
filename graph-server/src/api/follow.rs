//! Following a run, wherever it is worked on: as a stream of events, or to its result.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value as Json, json};
use stepgraph::Result;

use crate::app::App;
use crate::feed::{END, Feed, Frame, FrameId};
use crate::frames::result;
use crate::ledger::Cancel;
use crate::owner::ThreadId;
use crate::served::Standing;
use crate::{relay, worker};

/// Clients take a longer silence for a dead link.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// The pause between looks at the database doubles from the first to the second while nothing happens.
const POLL: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(400)];

pub(super) struct Follower {
    app: Arc<App>,
    thread: String,
    run: String,
    last: FrameId,
    feed: Option<Feed>,
    relay: relay::Reader,
    cancels: bool,
    done: bool,
}

/// A frame that is no part of the run's own sequence.
fn aside(event: &str, data: &Json) -> Arc<Frame> {
    Arc::new(Frame {
        id: FrameId::default(),
        event: event.into(),
        data: data.to_string(),
    })
}

impl Follower {
    pub(super) fn new(app: &Arc<App>, thread: &ThreadId, run: &str) -> Self {
        app.metrics.streams.inc();
        let (last, relay) = Default::default();
        Self {
            app: app.clone(),
            thread: thread.key(),
            run: run.into(),
            last,
            feed: None,
            relay,
            cancels: false,
            done: false,
        }
    }

    pub(super) fn after(mut self, last: FrameId) -> Self {
        self.last = last;
        self
    }

    /// Cancels the run if the client leaves before its end.
    pub(super) fn cancelling(mut self, cancels: bool) -> Self {
        self.cancels = cancels;
        self
    }

    /// The next frames. The last of all is [`END`].
    async fn next(&mut self) -> Result<Vec<Arc<Frame>>> {
        let mut frames = if self.app.is_shared() {
            self.relayed().await?
        } else {
            self.local().await?
        };
        frames.retain(|frame| frame.id > self.last);
        let Some((first, newest)) = frames.first().zip(frames.last()) else {
            return self.stored_end().await;
        };
        let gap = first
            .id
            .skips_from(self.last)
            .then(|| aside("gap", &json!({ "reason": "too_large" })));
        self.last = newest.id;
        Ok(gap.into_iter().chain(frames).collect())
    }

    async fn is_open(&self) -> Result<bool> {
        Ok(self
            .app
            .ledger
            .order(&self.thread, &self.run)
            .await?
            .is_some())
    }

    /// New frames, or none if the run has ended and there are no more.
    async fn local(&mut self) -> Result<Vec<Arc<Frame>>> {
        loop {
            let opened = self.app.feeds.opened.notified();
            self.feed = self.feed.take().or_else(|| self.app.feeds.get(&self.run));
            match &self.feed {
                Some(feed) => return Ok(feed.after(self.last).await),
                // After a restart, a run has no feed until its turn comes.
                None if self.is_open().await? => opened.await,
                None if self.app.feeds.get(&self.run).is_none() => return Ok(Vec::new()),
                None => {}
            }
        }
    }

    /// The same from another replica.
    async fn relayed(&mut self) -> Result<Vec<Arc<Frame>>> {
        let (mut pause, mut has_ended) = (POLL[0], false);
        loop {
            match self
                .relay
                .read(&self.app.ledger, &self.run, pause == POLL[1])
                .await?
            {
                Some(batch) if batch.last().is_some_and(|frame| frame.id > self.last) => {
                    return Ok(batch);
                }
                Some(_) => continue,
                None if has_ended => return Ok(Vec::new()),
                // Its last events are written after its end, so they get one more pause to arrive.
                None => has_ended = pause == POLL[1] && !self.is_open().await?,
            }
            tokio::time::sleep(pause).await;
            pause = POLL[1].min(pause * 2);
        }
    }

    /// The end of a run whose events are gone.
    async fn stored_end(&self) -> Result<Vec<Arc<Frame>>> {
        let (app, gap) = (&self.app, aside("gap", &json!({ "reason": "expired" })));
        let ended = app.ledger.ended(&self.thread, &self.run).await?;
        let (error, values, checkpoint) = ended
            .map(|ended| (ended.error, ended.values, ended.checkpoint))
            .unwrap_or_default();
        if let Some(error) = error {
            return Ok(vec![
                gap,
                aside("error", &error),
                aside(END, &json!({ "__error__": error })),
            ]);
        }
        let graph = app
            .checkpointer
            .summary(&self.thread)
            .await?
            .and_then(|summary| app.graphs.get(summary.graph()));
        let values = match (values, graph) {
            (None, Some(graph)) => {
                let head = Standing::read(graph, &self.thread).await?;
                match checkpoint.filter(|_| checkpoint != head.checkpoint) {
                    None => result(app, &head),
                    // The thread has moved on since. If it has been pruned too, nothing is left.
                    Some(id) => {
                        let found = app
                            .archive
                            .history(&self.thread)
                            .up_to(id)
                            .limit(1)
                            .await
                            .unwrap_or_default();
                        found
                            .first()
                            .map_or(json!({}), |checkpoint| checkpoint.values().to_json())
                    }
                }
            }
            (values, _) => values.unwrap_or(json!({})),
        };
        Ok(vec![gap, aside("values", &values), aside(END, &values)])
    }

    /// Ends early if the server stops or the database fails. Clients then come back by themselves.
    pub(super) fn frames(self) -> impl Stream<Item = Arc<Frame>> {
        let batches = stream::unfold(self, async |mut this| {
            let stopped = this.app.stopped.clone();
            let frames = if this.done {
                None
            } else {
                stopped.run_until_cancelled(this.next()).await
            };
            let frames = frames.and_then(|frames| {
                frames
                    .inspect_err(|error| tracing::warn!(%error, "cannot follow a run"))
                    .ok()
            });
            this.done = frames
                .as_ref()
                .is_none_or(|frames| frames.iter().any(|frame| frame.event == END));
            frames.map(|frames| (stream::iter(frames), this))
        });
        batches.flatten()
    }

    /// With no `modes`, every event.
    pub(super) fn events(self, modes: Vec<String>) -> Response {
        let event = move |frame: Arc<Frame>| {
            let mode = frame.event.split('|').next().unwrap_or_default();
            let is_wanted = modes.is_empty()
                || ["metadata", "error", "gap"].contains(&mode)
                || modes.iter().any(|wanted| wanted == mode);
            let event = (is_wanted && mode != END).then(|| match frame.id {
                FrameId(0, _) => Event::default().event(&frame.event).data(&frame.data),
                FrameId(feed, number) => Event::default()
                    .event(&frame.event)
                    .data(&frame.data)
                    .id(format!("{feed}-{number}")),
            });
            std::future::ready(event.map(Ok::<_, Infallible>))
        };
        let events = Sse::new(self.frames().filter_map(event))
            .keep_alive(KeepAlive::new().interval(HEARTBEAT));
        // Proxies must pass each event on at once.
        ([("x-accel-buffering", "no")], events).into_response()
    }

    /// The final values, after blank lines that keep the connection alive.
    pub(super) fn result(self) -> Response {
        let ends = self
            .frames()
            .filter(|frame| std::future::ready(frame.event == END))
            .boxed();
        let body = stream::unfold(Some(ends), async |ends| {
            let mut ends = ends?;
            Some(match tokio::time::timeout(HEARTBEAT, ends.next()).await {
                Ok(Some(end)) => (Ok(end.data.clone()), None),
                // A broken read sends the client to the `Location`.
                Ok(None) => (
                    Err(std::io::Error::other(
                        "the server stopped before the run did",
                    )),
                    None,
                ),
                Err(_) => (Ok("\n".to_owned()), Some(ends)),
            })
        });
        (
            [(header::CONTENT_TYPE, "application/json")],
            Body::from_stream(body),
        )
            .into_response()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.app.metrics.streams.dec();
        if self.cancels && !self.done && !self.app.draining.is_cancelled() {
            let (app, thread, run) = (self.app.clone(), self.thread.clone(), self.run.clone());
            self.app
                .tasks
                .spawn(async move { worker::cancel(&app, &thread, &run, Cancel::Interrupt).await });
        }
    }
}
