//! The recent events of each thread, kept in memory so that a client can leave and come back.
//!
//! A run writes through a [`Writer`], and each client has a [`Reader`]. The relay reads frames for other
//! replicas as a client would, and passes theirs to [`Feeds::deliver`].

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// How long events are kept after their run has ended.
const LIFETIME: Duration = Duration::from_secs(600);

/// The bytes that one thread keeps, and those that all ended runs keep together.
const MAX_THREAD_BYTES: usize = 16 << 20;
const MAX_ENDED_BYTES: usize = 32 << 20;

/// Once all threads together hold this much, each keeps only [`CROWDED_THREAD_BYTES`].
const CROWDED_BYTES: usize = 256 << 20;
const CROWDED_THREAD_BYTES: usize = 64 << 10;

/// A thread keeps this many frames however large they are, so that a run's end arrives whole.
const MIN_FRAMES: usize = 4;

/// About what a frame, and a thread's buffer, take beside their text.
const FRAME_OVERHEAD: usize = 192;
const BUFFER_OVERHEAD: usize = 768;

/// The first event of each attempt at a run.
pub(crate) const METADATA: &str = "metadata";

/// A run's last frame, which clients never see as such. Its data is the run's result, or is empty
/// if that has to be read from the database.
pub(crate) const END: &str = "end";

/// Orders the frames of a run. A recovered run is a new attempt, which sorts later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FrameId {
    /// When the attempt began, in microseconds.
    pub attempt: u64,
    /// The frame's place in the attempt, from 1.
    pub number: u64,
}

impl FrameId {
    /// Anything but an id, such as `-1`, is before every frame.
    pub(crate) fn parse(text: &str) -> Self {
        let parse = |(attempt, number): (&str, &str)| {
            Some(Self {
                attempt: attempt.parse().ok()?,
                number: number.parse().ok()?,
            })
        };
        text.split_once('-').and_then(parse).unwrap_or_default()
    }

    /// Whether no frame lies between `last` and this one.
    pub(crate) fn follows(self, last: Self) -> bool {
        let before = if self.attempt == last.attempt {
            last.number
        } else {
            0
        };
        self.number == before.saturating_add(1)
    }

    pub(crate) fn attempt_began(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_micros(self.attempt)
    }
}

impl fmt::Display for FrameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.attempt, self.number)
    }
}

/// One event of one run.
#[derive(Debug)]
pub(crate) struct Frame {
    pub run: Arc<str>,
    pub id: FrameId,
    pub event: String,
    /// JSON.
    pub data: String,
    pub made: Instant,
    /// Whether another replica made it.
    pub is_relayed: bool,
}

impl Frame {
    pub(crate) fn new(run: &Arc<str>, id: FrameId, event: impl Into<String>, data: String) -> Self {
        Self {
            run: run.clone(),
            id,
            event: event.into(),
            data,
            made: Instant::now(),
            is_relayed: false,
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.data.len() + FRAME_OVERHEAD
    }
}

/// One thread's frames, in the order of their arrival. A position counts all that ever arrived.
#[derive(Default)]
struct Buffer {
    frames: VecDeque<Arc<Frame>>,
    /// The position of the first frame.
    start: u64,
    bytes: usize,
    /// The bytes that have arrived since frames were last retired.
    unretired_bytes: usize,
}

impl Buffer {
    fn end(&self) -> u64 {
        self.start + self.frames.len() as u64
    }

    /// Drops the oldest frames for as long as `is_excess` holds, and returns their size.
    fn trim(&mut self, is_excess: impl Fn(&Self) -> bool) -> usize {
        let before = self.bytes;
        while is_excess(self)
            && let Some(frame) = self.frames.pop_front()
        {
            self.start += 1;
            self.bytes -= frame.size();
        }
        before - self.bytes
    }
}

/// Frames to which nothing more is being added, and which will therefore expire.
struct Retired {
    thread: Arc<str>,
    /// The position after the last of them.
    end: u64,
    bytes: usize,
    since: Instant,
}

#[derive(Default)]
struct Buffers {
    /// By the thread's key. A buffer exists for as long as it has frames or readers.
    by_thread: HashMap<Arc<str>, watch::Sender<Buffer>>,
    bytes: usize,
    retired: VecDeque<Retired>,
    retired_bytes: usize,
    /// By the id of each run that has a [`Writer`], a channel that closes when that is dropped.
    writers: HashMap<Arc<str>, watch::Sender<()>>,
}

impl Buffers {
    /// Also removes the thread's buffer if it then has neither frames nor readers. Wakes no reader.
    fn drop_frames_before(&mut self, thread: &str, end: u64) {
        let Some(buffer) = self.by_thread.get(thread) else {
            return;
        };
        buffer.send_if_modified(|buffer| {
            self.bytes -= buffer.trim(|buffer| buffer.start < end);
            false
        });
        if buffer.is_closed() && buffer.borrow().frames.is_empty() {
            self.by_thread.remove(thread);
        }
    }

    /// Starts the lifetime of the frames that the thread has now. Wakes no reader.
    fn retire(&mut self, thread: &Arc<str>) {
        let Some(buffer) = self.by_thread.get(thread) else {
            return;
        };
        buffer.send_if_modified(|buffer| {
            if buffer.unretired_bytes > 0 {
                let bytes = std::mem::take(&mut buffer.unretired_bytes) + BUFFER_OVERHEAD;
                self.retired_bytes += bytes;
                self.retired.push_back(Retired {
                    thread: thread.clone(),
                    end: buffer.end(),
                    bytes,
                    since: Instant::now(),
                });
            }
            false
        });
        self.expire();
    }

    fn expire(&mut self) {
        while let Some(old) = self.retired.pop_front_if(|old| {
            self.retired_bytes > MAX_ENDED_BYTES || old.since.elapsed() > LIFETIME
        }) {
            self.retired_bytes -= old.bytes;
            self.drop_frames_before(&old.thread, old.end);
        }
    }
}

/// The frames of all threads in this process. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Feeds {
    buffers: Arc<Mutex<Buffers>>,
    last_attempt: Arc<AtomicU64>,
}

impl Feeds {
    /// Begins a new attempt at a run.
    pub(crate) fn begin(&self, thread: &str, run: &str) -> Writer {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let now = now.unwrap_or_default().as_micros() as u64;
        self.last_attempt.fetch_max(now, Ordering::Relaxed);
        let attempt = self.last_attempt.fetch_add(1, Ordering::Relaxed);
        self.writer(thread, run, FrameId { attempt, number: 0 })
    }

    /// Goes on with a run's latest attempt, or begins one if none of its frames is here.
    pub(crate) fn resume(&self, thread: &str, run: &str) -> Writer {
        match self.find_last(thread, |frame| *frame.run == *run) {
            Some(last) => self.writer(thread, run, last),
            None => self.begin(thread, run),
        }
    }

    fn writer(&self, thread: &str, run: &str, last: FrameId) -> Writer {
        let run: Arc<str> = run.into();
        self.buffers.lock().writers.entry(run.clone()).or_default();
        Writer {
            feeds: self.clone(),
            thread: thread.into(),
            run,
            last,
        }
    }

    /// The id of the thread's latest frame that passes `test`.
    pub(crate) fn find_last(&self, thread: &str, test: impl Fn(&Frame) -> bool) -> Option<FrameId> {
        let buffers = self.buffers.lock();
        let buffer = buffers.by_thread.get(thread)?.borrow();
        let found = buffer.frames.iter().rfind(|frame| test(frame));
        found.map(|frame| frame.id)
    }

    /// If the run is being written in this process, returns a future that waits until it is not.
    pub(crate) fn writing(&self, run: &str) -> Option<impl Future<Output = ()> + use<>> {
        let mut writer = self.buffers.lock().writers.get(run)?.subscribe();
        Some(async move { while writer.changed().await.is_ok() {} })
    }

    /// Gives a frame to this process's readers.
    pub(crate) fn deliver(&self, thread: &Arc<str>, frame: Arc<Frame>) {
        if frame.is_relayed {
            // If this process takes the run over, its attempt must sort later, whatever its clock says.
            let later = frame.id.attempt.saturating_add(1);
            self.last_attempt.fetch_max(later, Ordering::Relaxed);
        }
        let is_end = frame.event == END;
        let buffers = &mut *self.buffers.lock();
        buffers.bytes += frame.size();
        let limit = if buffers.bytes > CROWDED_BYTES {
            CROWDED_THREAD_BYTES
        } else {
            MAX_THREAD_BYTES
        };
        let buffer = buffers.by_thread.entry(thread.clone()).or_default();
        buffer.send_modify(|buffer| {
            buffer.bytes += frame.size();
            buffer.unretired_bytes += frame.size();
            buffer.frames.push_back(frame);
            buffers.bytes -=
                buffer.trim(|buffer| buffer.bytes > limit && buffer.frames.len() > MIN_FRAMES);
        });
        if is_end {
            buffers.retire(thread);
        }
    }

    /// Reads the frames that the thread still has, and then those that arrive.
    pub(crate) fn read(&self, thread: &str) -> Reader {
        let thread: Arc<str> = thread.into();
        let mut buffers = self.buffers.lock();
        let buffer = buffers
            .by_thread
            .entry(thread.clone())
            .or_default()
            .subscribe();
        let position = buffer.borrow().start;
        Reader {
            feeds: self.clone(),
            thread,
            buffer: Some(buffer),
            position,
            has_missed_frames: false,
        }
    }

    /// Lets the thread's frames expire although their run has not ended.
    pub(crate) fn retire(&self, thread: &Arc<str>) {
        self.buffers.lock().retire(thread);
    }

    /// Drops all frames of a thread.
    pub(crate) fn forget(&self, thread: &str) {
        self.buffers.lock().drop_frames_before(thread, u64::MAX);
    }

    /// Drops the frames that have outlived their time.
    pub(crate) fn expire(&self) {
        self.buffers.lock().expire();
    }
}

/// Numbers the frames of one attempt at a run.
pub(crate) struct Writer {
    feeds: Feeds,
    thread: Arc<str>,
    run: Arc<str>,
    last: FrameId,
}

impl Writer {
    pub(crate) fn write(&mut self, event: impl Into<String>, data: String) {
        self.last.number += 1;
        let frame = Frame::new(&self.run, self.last, event, data);
        self.feeds.deliver(&self.thread, Arc::new(frame));
    }

    /// The id of the last frame. Its number is 0 before the first.
    pub(crate) fn last(&self) -> FrameId {
        self.last
    }
}

impl Drop for Writer {
    /// An attempt that is drained or overtaken has no [`END`], and its frames must expire all the same.
    fn drop(&mut self) {
        let mut buffers = self.feeds.buffers.lock();
        buffers.writers.remove(&self.run);
        buffers.retire(&self.thread);
    }
}

/// One client's place among a thread's frames.
pub(crate) struct Reader {
    feeds: Feeds,
    thread: Arc<str>,
    /// `None` only while the reader is dropped.
    buffer: Option<watch::Receiver<Buffer>>,
    position: u64,
    has_missed_frames: bool,
}

impl Reader {
    /// Whether the last [`take`](Self::take) came too late for some frames.
    pub(crate) fn has_missed_frames(&self) -> bool {
        self.has_missed_frames
    }

    /// The frames that have arrived since the last call, but for those that were dropped meanwhile.
    pub(crate) fn take(&mut self) -> Vec<Arc<Frame>> {
        let Some(buffer) = self.buffer.as_mut().map(watch::Receiver::borrow_and_update) else {
            return Vec::new();
        };
        self.has_missed_frames = self.position < buffer.start;
        let unread = self.position.saturating_sub(buffer.start) as usize;
        self.position = buffer.end();
        buffer.frames.range(unread..).cloned().collect()
    }

    /// Waits until a frame has arrived since the last [`take`](Self::take).
    pub(crate) async fn changed(&mut self) {
        if let Some(buffer) = &mut self.buffer {
            // The sender stays in its map for as long as it has a reader.
            let _ = buffer.changed().await;
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.buffer = None;
        // No frame lies before position 0, so this only removes a buffer that nobody needs.
        self.feeds
            .buffers
            .lock()
            .drop_frames_before(&self.thread, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ended_runs_give_way_and_leave_nothing_behind() {
        let feeds = Feeds::default();
        drop(feeds.read("never written"));
        for number in 0..100 {
            let mut writer = feeds.begin(&number.to_string(), "run");
            writer.write("values", "x".repeat(1 << 20));
        }
        assert!(feeds.read("0").take().is_empty());
        assert_eq!(feeds.read("99").take().len(), 1);
        assert_eq!(feeds.buffers.lock().by_thread.len(), 31);
        (0..100).for_each(|number| feeds.forget(&number.to_string()));
        let buffers = feeds.buffers.lock();
        assert_eq!((buffers.by_thread.len(), buffers.bytes), (0, 0));
    }

    #[test]
    fn a_reader_that_falls_behind_can_tell() {
        let feeds = Feeds::default();
        let mut reader = feeds.read("t");
        let mut writer = feeds.begin("t", "run");
        writer.write(METADATA, String::new());
        let first = reader.take()[0].id;
        assert!(first.follows(FrameId::default()));
        (0..20).for_each(|_| writer.write("values", "x".repeat(1 << 20)));
        let rest = reader.take();
        assert_eq!(rest.len(), 15);
        assert!(!rest[0].id.follows(first) && rest[1].id.follows(rest[0].id));
    }
}
