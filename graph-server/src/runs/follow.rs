//! Follows one run to its end, wherever it is carried out.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use serde_json::{Value as Json, json};
use stepgraph::Result;

use super::cancel::{CancelAction, cancel};
use super::elsewhere::until_end_is_stored;
use super::record::{RunRecord, find, find_any};
use super::result::read_values;
use crate::app::App;
use crate::feed::{END, Frame, FrameId, METADATA, Reader};
use crate::owner::ThreadId;
use crate::relay::Interest;
use crate::stream::metadata;

/// A run's end is stored before its last frames are made. This is how long they may take to arrive.
const LAST_FRAMES_TIMEOUT: Duration = Duration::from_secs(2);

/// The id of the `metadata` event that a client gets at once, even if its run has yet to begin.
const GREETING: FrameId = FrameId {
    attempt: 0,
    number: 1,
};

/// One client's view of one run. Its frames begin with `metadata`, and end with [`END`].
pub(crate) struct Follower {
    app: Arc<App>,
    thread: ThreadId,
    run: Arc<str>,
    reader: Reader,
    /// The last frame that the client has.
    last: FrameId,
    /// Resolves when the database says that the run has ended. `None` after that.
    stored_end: Option<BoxFuture<'static, Result<Option<Interest>>>>,
    /// Keeps the run's last frames coming from another replica after that.
    _interest: Option<Interest>,
    /// Whether any frame of the run has come by, so that its last ones can be expected too.
    has_seen_frames: bool,
    /// Whether to ask other replicas for the run's frames.
    wants_frames: bool,
    cancels_on_drop: bool,
    is_done: bool,
}

impl Follower {
    pub(crate) fn new(app: &Arc<App>, thread: &ThreadId, run: &str) -> Self {
        app.metrics.streams.inc();
        let run: Arc<str> = run.into();
        Self {
            app: app.clone(),
            thread: thread.clone(),
            reader: app.feeds.read(&thread.key()),
            stored_end: Some(
                until_end_is_stored(app.clone(), thread.key(), run.clone(), true).boxed(),
            ),
            _interest: None,
            run,
            last: FrameId::default(),
            has_seen_frames: false,
            wants_frames: true,
            cancels_on_drop: false,
            is_done: false,
        }
    }

    pub(crate) fn after(mut self, last: FrameId) -> Self {
        self.last = last;
        self
    }

    /// Asks no other replica for the run's events, since the client wants only its result.
    pub(crate) fn result_only(mut self) -> Self {
        self.wants_frames = false;
        self.watch_stored_end();
        self
    }

    fn watch_stored_end(&mut self) {
        let app = self.app.clone();
        let end = until_end_is_stored(app, self.thread.key(), self.run.clone(), self.wants_frames);
        self.stored_end = Some(end.boxed());
    }

    /// Cancels the run if the client leaves before its end.
    pub(crate) fn cancel_on_drop(mut self, cancels: bool) -> Self {
        self.cancels_on_drop = cancels;
        self
    }

    /// Ends early if the server stops or the database fails. Clients then come back by themselves.
    pub(crate) fn frames(self) -> impl Stream<Item = Arc<Frame>> + Send + 'static {
        let batches = stream::unfold(self, |mut follower| async move {
            let frames = follower.next_batch().await?;
            Some((stream::iter(frames), follower))
        });
        batches.flatten()
    }

    async fn next_batch(&mut self) -> Option<Vec<Arc<Frame>>> {
        if self.is_done {
            return None;
        }
        let stopped = self.app.stopped.clone();
        let frames = match stopped.run_until_cancelled(self.next_frames()).await {
            Some(Ok(frames)) => Some(frames),
            Some(Err(error)) => {
                tracing::warn!(%error, "cannot follow a run");
                None
            }
            None => None,
        };
        self.is_done = frames
            .as_ref()
            .is_none_or(|frames| frames.iter().any(|frame| frame.event == END));
        frames
    }

    async fn next_frames(&mut self) -> Result<Vec<Arc<Frame>>> {
        if self.last == FrameId::default() {
            self.last = GREETING;
            let data = metadata(&self.run, &self.thread.id);
            return Ok(vec![frame(&self.run, GREETING, METADATA, data)]);
        }
        loop {
            let mut frames = self.take_new_frames();
            // An end without data leaves the result to be read from the database.
            let empty_end = frames.pop_if(|frame| frame.event == END && frame.data.is_empty());
            if empty_end.is_some() {
                frames.extend(self.read_end().await?);
            }
            if !frames.is_empty() {
                return Ok(frames);
            }
            if let Some(stored_end) = &mut self.stored_end {
                tokio::select! {
                    biased;
                    () = self.reader.changed() => {}
                    ended = stored_end => {
                        self.stored_end = None;
                        self._interest = ended?;
                    }
                }
            } else if !self.wait_for_last_frames().await {
                let mut frames = vec![self.gap("expired")];
                frames.extend(self.read_end().await?);
                return Ok(frames);
            }
        }
    }

    /// Returns whether more frames have come for a run whose end is already stored.
    async fn wait_for_last_frames(&mut self) -> bool {
        if !self.has_seen_frames {
            return false;
        }
        let arrival = self.reader.changed();
        tokio::time::timeout(LAST_FRAMES_TIMEOUT, arrival)
            .await
            .is_ok()
    }

    fn take_new_frames(&mut self) -> Vec<Arc<Frame>> {
        let mut new = Vec::new();
        for frame in self.reader.take() {
            if frame.run != self.run {
                continue;
            }
            self.has_seen_frames |= self.wants_frames || !frame.is_relayed;
            if frame.id <= self.last {
                continue;
            }
            if !frame.id.follows(self.last) {
                new.push(self.gap("too_large"));
            }
            let repeats_greeting = self.last == GREETING && frame.event == METADATA;
            self.last = frame.id;
            if !repeats_greeting {
                new.push(frame);
            }
        }
        // The run's end may have been among the frames that were missed.
        if self.reader.has_missed_frames() {
            self.watch_stored_end();
        }
        new
    }

    fn gap(&self, reason: &str) -> Arc<Frame> {
        unnumbered(&self.run, "gap", &json!({ "reason": reason }))
    }

    /// Makes the last frames from the database. Few streams come to that, so the future is boxed.
    fn read_end(&self) -> BoxFuture<'static, Result<[Arc<Frame>; 2]>> {
        let app = self.app.clone();
        let thread = self.thread.key();
        let run = self.run.clone();
        Box::pin(async move {
            let values = match find_any(&app, &thread, &run).await? {
                Some(RunRecord {
                    error: Some(error), ..
                }) => {
                    let result = json!({ "__error__": error });
                    return Ok([
                        unnumbered(&run, "error", &error),
                        unnumbered(&run, END, &result),
                    ]);
                }
                Some(record) => read_values(&app, &thread, &record).await?,
                None => json!({}),
            };
            Ok([
                unnumbered(&run, "values", &values),
                unnumbered(&run, END, &values),
            ])
        })
    }
}

fn frame(run: &Arc<str>, id: FrameId, event: &str, data: String) -> Arc<Frame> {
    Arc::new(Frame::new(run, id, event, data))
}

/// A frame that is no part of the run's own sequence.
fn unnumbered(run: &Arc<str>, event: &str, data: &Json) -> Arc<Frame> {
    frame(run, FrameId::default(), event, data.to_string())
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.app.metrics.streams.dec();
        if !self.cancels_on_drop || self.is_done || self.app.draining.is_cancelled() {
            return;
        }
        let app = self.app.clone();
        let thread = self.thread.clone();
        let run = self.run.clone();
        self.app.spawn(async move {
            if let Ok(record) = find(&app, &thread, &run).await
                && let Err(error) = cancel(&app, &thread, &record, CancelAction::Interrupt).await
            {
                tracing::warn!(
                    error = error.message,
                    "cannot cancel the run of a client that has left"
                );
            }
            Ok(())
        });
    }
}
