//! The cache that spares reading a thread's log for every run.

use lru::LruCache;
use parking_lot::Mutex;

use super::loaded::LoadedThread;
use crate::checkpoint::Tip;
use crate::state::State;

const MAX_CACHED_THREADS: usize = 1024;
const MAX_CACHED_SIZE: usize = 128 << 20;

/// The threads of one graph that ran most recently.
///
/// Another process may have written to a thread since. So a caller names the tip that is stored now,
/// and gets the entry only if it has the same tip.
pub(super) struct ThreadCache<S>(Mutex<CacheEntries<S>>);

struct CacheEntries<S> {
    threads: LruCache<String, LoadedThread<S>>,
    /// The sum of the threads' sizes.
    size: usize,
}

impl<S: State> ThreadCache<S> {
    /// Removes the entry, so that the run owns the state and need not copy it.
    pub(super) fn take(&self, id: &str, tip: Tip) -> Option<LoadedThread<S>> {
        let mut entries = self.0.lock();
        let thread = entries.threads.pop(id)?;
        entries.size -= thread.size();
        (thread.tip() == tip).then_some(thread)
    }

    pub(super) fn get(&self, id: &str, tip: Tip) -> Option<LoadedThread<S>> {
        let entries = self.0.lock();
        let thread = entries.threads.peek(id)?;
        (thread.tip() == tip).then(|| thread.clone())
    }

    pub(super) fn put(&self, id: &str, thread: LoadedThread<S>) {
        let mut entries = self.0.lock();
        entries.size += thread.size();
        if let Some(replaced) = entries.threads.put(id.into(), thread) {
            entries.size -= replaced.size();
        }
        while entries.is_over_limit()
            && let Some((_, evicted)) = entries.threads.pop_lru()
        {
            entries.size -= evicted.size();
        }
    }
}

impl<S> CacheEntries<S> {
    /// The newest thread stays, however large it is.
    fn is_over_limit(&self) -> bool {
        let count = self.threads.len();
        count > MAX_CACHED_THREADS || (self.size > MAX_CACHED_SIZE && count > 1)
    }
}

impl<S> Default for ThreadCache<S> {
    fn default() -> Self {
        Self(Mutex::new(CacheEntries {
            threads: LruCache::unbounded(),
            size: 0,
        }))
    }
}
