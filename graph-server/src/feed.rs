//! A run's events, kept so that a client can leave and come back.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tokio::sync::{Notify, watch};

use crate::ledger::AFTERLIFE;

/// What one run keeps, and what all ended runs keep together. A reader that is further behind gets a `gap`.
const MAX_FEED: usize = 16 << 20;
const MAX_ENDED: usize = 32 << 20;

/// Past this much in all of the process's feeds, each keeps only the second.
const CROWDED: (usize, usize) = (256 << 20, 64 << 10);
static HELD: AtomicUsize = AtomicUsize::new(0);

/// About what a frame takes beside its text.
const OVERHEAD: usize = 160;

/// The last frame, which clients never see. Its data is the run's result.
pub(crate) const END: &str = "end";

/// When the feed began, and the frame's number in it. A recovered run has a new feed, which sorts later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FrameId(pub u64, pub u64);

impl FrameId {
    /// Anything else, such as `-1`, is before every frame.
    pub(crate) fn parse(text: &str) -> Self {
        let parts = text
            .split_once('-')
            .and_then(|(feed, number)| Some(Self(feed.parse().ok()?, number.parse().ok()?)));
        parts.unwrap_or_default()
    }

    /// Whether frames lie between the two. Within a new feed, that shows in the number alone.
    pub(crate) fn skips_from(self, last: Self) -> bool {
        self.1
            != if self.0 == last.0 {
                last.1.saturating_add(1)
            } else {
                1
            }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub id: FrameId,
    pub event: String,
    pub data: String,
}

struct Buffer {
    frames: VecDeque<Arc<Frame>>,
    bytes: usize,
    last: FrameId,
    closed: bool,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        HELD.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[derive(Clone)]
pub(crate) struct Feed(watch::Sender<Buffer>);

impl Feed {
    fn new() -> Self {
        let began = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_millis() as u64;
        Self(watch::Sender::new(Buffer {
            frames: VecDeque::new(),
            bytes: 0,
            last: FrameId(began, 0),
            closed: false,
        }))
    }

    pub(crate) fn push(&self, event: String, data: &Json) {
        let data = data.to_string();
        self.0.send_modify(|buffer| {
            buffer.last.1 += 1;
            let size = data.len() + OVERHEAD;
            let limit = if HELD.fetch_add(size, Ordering::Relaxed) > CROWDED.0 {
                CROWDED.1
            } else {
                MAX_FEED
            };
            buffer.bytes += size;
            buffer.frames.push_back(Arc::new(Frame {
                id: buffer.last,
                event,
                data,
            }));
            while buffer.bytes > limit && buffer.frames.len() > 4 {
                let size = buffer
                    .frames
                    .pop_front()
                    .map_or(0, |old| old.data.len() + OVERHEAD);
                buffer.bytes -= size;
                HELD.fetch_sub(size, Ordering::Relaxed);
            }
        });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().frames.is_empty()
    }

    /// The frames after `last`, once there are any. None if the feed has been closed.
    pub(crate) async fn after(&self, last: FrameId) -> Vec<Arc<Frame>> {
        let mut changes = self.0.subscribe();
        let has_news = |buffer: &Buffer| {
            buffer.closed || buffer.frames.back().is_some_and(|frame| frame.id > last)
        };
        let Ok(buffer) = changes.wait_for(has_news).await else {
            return Vec::new();
        };
        buffer
            .frames
            .range(buffer.frames.partition_point(|frame| frame.id <= last)..)
            .cloned()
            .collect()
    }
}

/// The feeds of this process, by run.
#[derive(Default)]
pub(crate) struct Feeds {
    kept: Mutex<Kept>,
    /// Rings for each new feed.
    pub opened: Notify,
}

#[derive(Default)]
struct Kept {
    feeds: HashMap<String, Feed>,
    ended: VecDeque<(String, Instant, usize)>,
    ended_bytes: usize,
}

impl Feeds {
    pub(crate) fn open(&self, run: &str) -> Feed {
        let mut kept = self.kept.lock();
        let open = kept
            .feeds
            .get(run)
            .filter(|feed| !feed.0.borrow().closed)
            .cloned()
            .unwrap_or_else(Feed::new);
        kept.feeds.insert(run.into(), open.clone());
        self.opened.notify_waiters();
        open
    }

    pub(crate) fn get(&self, run: &str) -> Option<Feed> {
        self.kept.lock().feeds.get(run).cloned()
    }

    /// Keeps it for a while, or with `keep` false drops it. Its readers still get what it has.
    pub(crate) fn close(&self, run: &str, keep: bool) {
        let mut kept = self.kept.lock();
        let Some(feed) = kept
            .feeds
            .get(run)
            .filter(|feed| !feed.0.borrow().closed)
            .cloned()
        else {
            return;
        };
        feed.0.send_modify(|buffer| buffer.closed = true);
        if !keep {
            kept.feeds.remove(run);
        } else {
            let bytes = feed.0.borrow().bytes + 4 * OVERHEAD;
            kept.ended.push_back((run.into(), Instant::now(), bytes));
            kept.ended_bytes += bytes;
        }
        drop(kept);
        self.expire();
    }

    pub(crate) fn expire(&self) {
        let kept = &mut *self.kept.lock();
        while let Some((run, _, bytes)) = kept.ended.pop_front_if(|(_, ended, _)| {
            kept.ended_bytes > MAX_ENDED || ended.elapsed() > AFTERLIFE
        }) {
            kept.feeds.remove(&run);
            kept.ended_bytes -= bytes;
        }
    }
}
