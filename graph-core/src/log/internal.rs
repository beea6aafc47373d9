//! Small logs that the runtime keeps for itself, such as a thread's inbox.
//!
//! To a checkpointer, each is a thread like any other. So they work on every back end, are encrypted
//! with it, and appear in its index of wake times. Their ids and their graphs' names begin with a
//! control character, which users' cannot, and listings leave them out.
//!
//! A log's records are changes, and its state is what they add up to. Anyone may add changes: a
//! write that loses the race is worked out again from the newer state.

use std::any::Any;
use std::sync::Arc;

use bincode::Encode;
use lru::LruCache;
use parking_lot::Mutex;

use super::log_state::LogState;
use crate::checkpoint::internal_ids::internal_name;
use crate::checkpoint::{Checkpointer, Records, Summary, Write};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, MAX_RECORD};

const MAX_CACHED_LOGS: usize = 1024;
const MAX_CACHED_SIZE: usize = 64 << 20;

/// A log is rewritten when it takes this many bytes more than twice what its state needs.
const COMPACTION_SLACK: usize = 16 << 10;

/// Reads and changes the internal logs of one checkpointer. Clones share a cache.
///
/// The cache only saves work: a read checks its entry against the stored tip, and a write that was
/// worked out from a stale entry is refused by the checkpointer.
#[derive(Clone)]
pub(crate) struct InternalLogs {
    checkpointer: Arc<dyn Checkpointer>,
    cache: Arc<Mutex<Cache>>,
}

struct Cache {
    /// By the log's id.
    logs: LruCache<String, CachedLog>,
    /// The sum of their sizes.
    size: usize,
}

struct CachedLog {
    slot: Slot,
    /// The bytes that the log took when it was last used.
    size: usize,
}

/// Holds a `Loaded<T>`. It is locked for a whole read or update, so that the users of one log take
/// turns in place of racing.
type Slot = Arc<tokio::sync::Mutex<Box<dyn Any + Send>>>;

/// A log as this process last read or wrote it.
#[derive(Default)]
struct Loaded<T> {
    /// `None` if the log does not exist. Its `owner` is a random number that lasts as long as the
    /// log, and so tells it from a deleted one that had the same id.
    summary: Option<Summary>,
    state: T,
    /// The bytes of its records.
    size: usize,
}

impl InternalLogs {
    pub(crate) fn new(checkpointer: Arc<dyn Checkpointer>) -> Self {
        let cache = Cache {
            logs: LruCache::unbounded(),
            size: 0,
        };
        Self {
            checkpointer,
            cache: Arc::new(Mutex::new(cache)),
        }
    }

    pub(crate) fn checkpointer(&self) -> &Arc<dyn Checkpointer> {
        &self.checkpointer
    }

    /// Lets `read` see the log as it is stored now.
    pub(crate) async fn read<T: LogState, R>(
        &self,
        name: &str,
        read: impl FnOnce(&T) -> R,
    ) -> Result<R> {
        let id = T::log_id(name);
        let slot = self.slot::<T>(&id);
        let mut slot = slot.lock().await;
        let log = loaded::<T>(&mut slot)?;
        self.refresh(&id, log).await?;
        self.note_size(&id, log.size);
        Ok(read(&log.state))
    }

    /// Stores the changes that `decide` makes of the log's state, atomically, and returns its other
    /// result. `decide` may be called several times. A new log is listed under `graph`.
    pub(crate) async fn update<T: LogState<Change: Clone>, R>(
        &self,
        name: &str,
        graph: &str,
        now: Time,
        mut decide: impl FnMut(&T) -> Result<(Vec<T::Change>, R)>,
    ) -> Result<R> {
        let id = T::log_id(name);
        let graph = T::graph_name(graph);
        let slot = self.slot::<T>(&id);
        let mut slot = slot.lock().await;
        let log = loaded::<T>(&mut slot)?;
        // The first try trusts the cache, which saves a read. Only a write proves that it was right.
        let mut is_fresh = false;
        loop {
            match log.check_graph(&graph).and_then(|()| decide(&log.state)) {
                Ok((changes, result)) if !changes.is_empty() => {
                    match self.write(&id, &graph, now, log, changes).await {
                        Ok(()) => {
                            self.note_size(&id, log.size);
                            return Ok(result);
                        }
                        Err(error) if error.kind() == ErrorKind::Busy => {}
                        Err(error) => return Err(error),
                    }
                }
                // An error, or a decision to change nothing, counts only if it came from a fresh read.
                unwritten if is_fresh => return unwritten.map(|(_, result)| result),
                _ => {}
            }
            self.refresh(&id, log).await?;
            is_fresh = true;
        }
    }

    /// Removes the log, whatever it holds.
    pub(crate) async fn delete<T: LogState>(&self, name: &str) -> Result<bool> {
        self.checkpointer.delete(&T::log_id(name)).await
    }

    /// Appends `changes`, or rewrites the log if it has grown long. `log` changes only on success.
    async fn write<T: LogState<Change: Clone>>(
        &self,
        id: &str,
        graph: &str,
        now: Time,
        log: &mut Loaded<T>,
        changes: Vec<T::Change>,
    ) -> Result<()> {
        let mut summary = match &log.summary {
            Some(stored) => stored.clone(),
            None => Summary {
                owner: crate::random::token(),
                ..Summary::new(id, graph, now)
            },
        };
        summary.updated = now;
        summary.wake = log.state.wake_after(&changes);
        summary.phase = log.state.phase_after(&changes);
        summary.tip.writer = crate::random::token();

        let mut records = Records::new();
        let must_compact = log.size > 2 * log.state.size() + COMPACTION_SLACK;
        if must_compact {
            summary.base = summary.tip.next;
            encode(&log.state.to_changes(), &mut summary, &mut records)?;
        }
        encode(&changes, &mut summary, &mut records)?;
        let write = Write {
            expected_tip: log.summary.as_ref().map(Summary::tip),
            records: &records,
            summary: &summary,
        };
        if must_compact {
            self.checkpointer.rewrite(write).await?;
            log.size = 0;
        } else {
            self.checkpointer.append(write).await?;
        }

        log.size += records.size();
        log.summary = Some(summary);
        for change in changes {
            log.state.apply(change);
        }
        Ok(())
    }

    /// Brings `log` up to date, reading only the records that it lacks.
    async fn refresh<T: LogState>(&self, id: &str, log: &mut Loaded<T>) -> Result<()> {
        let mut stored = self.checkpointer.summary(id).await?;
        loop {
            let Some(summary) = stored else {
                *log = Loaded::default();
                return Ok(());
            };
            let first = match &log.summary {
                Some(cached) if cached.tip == summary.tip => return Ok(()),
                Some(cached) if continues(cached, &summary) => cached.tip.next,
                _ => {
                    *log = Loaded::default();
                    summary.base
                }
            };
            let records = self.checkpointer.read(id, first..summary.tip.next).await?;
            if first + records.len() as u64 == summary.tip.next {
                return log.catch_up(summary, &records);
            }
            // Records are also missing if the log was compacted after its summary was read.
            stored = self.checkpointer.summary(id).await?;
            if stored.as_ref().map(Summary::tip) == Some(summary.tip) {
                return Err(Error::damaged("a record is missing").in_thread(id));
            }
        }
    }

    fn slot<T: LogState>(&self, id: &str) -> Slot {
        let mut cache = self.cache.lock();
        if let Some(cached) = cache.logs.get(id) {
            return cached.slot.clone();
        }
        let empty: Box<dyn Any + Send> = Box::new(Loaded::<T>::default());
        let slot = Arc::new(tokio::sync::Mutex::new(empty));
        let cached = CachedLog {
            slot: slot.clone(),
            size: 0,
        };
        cache.logs.put(id.into(), cached);
        cache.evict();
        slot
    }

    fn note_size(&self, id: &str, size: usize) {
        let cache = &mut *self.cache.lock();
        if let Some(cached) = cache.logs.get_mut(id) {
            cache.size = cache.size - cached.size + size;
            cached.size = size;
        }
        cache.evict();
    }
}

impl Cache {
    fn evict(&mut self) {
        while self.is_too_full()
            && let Some((_, oldest)) = self.logs.pop_lru()
        {
            self.size -= oldest.size;
        }
    }

    /// The newest log stays, however large it is.
    fn is_too_full(&self) -> bool {
        let count = self.logs.len();
        count > MAX_CACHED_LOGS || (self.size > MAX_CACHED_SIZE && count > 1)
    }
}

impl<T: LogState> Loaded<T> {
    fn check_graph(&self, graph: &str) -> Result<()> {
        match &self.summary {
            Some(summary) if summary.graph() != graph => {
                let other = internal_name(summary.graph()).unwrap_or_default();
                let message = format!("its {} belongs to the graph `{other}`", T::KIND);
                Err(Error::incompatible(message))
            }
            _ => Ok(()),
        }
    }

    /// Changes nothing unless every record can be decoded.
    fn catch_up(&mut self, summary: Summary, records: &Records) -> Result<()> {
        for change in decode_changes::<T>(summary.id(), records)? {
            self.state.apply(change);
        }
        self.size += records.size();
        self.summary = Some(summary);
        Ok(())
    }
}

fn decode_changes<T: LogState>(id: &str, records: &Records) -> Result<Vec<T::Change>> {
    let decode = |(number, bytes)| {
        record::unseal_v2(bytes, number).map_err(|error| {
            let error = error.with_subject(format_args!("record {number} of its {}", T::KIND));
            error.in_thread(internal_name(id).unwrap_or(id))
        })
    };
    records.iter().map(decode).collect()
}

fn loaded<T: LogState>(slot: &mut Box<dyn Any + Send>) -> Result<&mut Loaded<T>> {
    let shared_kind = || Error::usage(format!("two kinds of log are called `{}`", T::KIND));
    slot.downcast_mut().ok_or_else(shared_kind)
}

/// Whether `stored` is the log that `cached` was, with more records.
fn continues(cached: &Summary, stored: &Summary) -> bool {
    cached.owner == stored.owner && cached.base == stored.base && cached.tip.next < stored.tip.next
}

/// Adds one record for each change, and moves the summary's tip past them.
fn encode(changes: &[impl Encode], summary: &mut Summary, records: &mut Records) -> Result<()> {
    for change in changes {
        let number = summary.tip.next;
        records.push_with(number, |out| record::seal(change, number, MAX_RECORD, out))?;
        summary.tip.next += 1;
    }
    Ok(())
}
