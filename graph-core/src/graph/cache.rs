//! The cache behind [`NodeOptions::cache`](crate::NodeOptions::cache), which keeps a node's results
//! for a while. Those that are kept in the store pass through `runtime::node_cache` instead.

use std::num::NonZeroUsize;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::body::Output;
use crate::clock::Time;
use crate::error::Result;
use crate::node::Payload;
use crate::state::State;
use crate::value::Value;

/// The number of results that one node's cache holds.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// The SHA-256 hash of the user's key and the task's input.
pub(crate) type CacheKey = [u8; 32];

/// Calls the user's key function on a state, and encodes the result.
type KeyFn<S> = Box<dyn Fn(&S) -> Result<Value> + Send + Sync>;

/// The recent results of one node.
///
/// The topology owns it, so all threads of the graph share it. A task looks here before it calls
/// the node. An expired result is never returned, though it stays until it is evicted or replaced.
pub(crate) struct NodeCache<S: State> {
    lifetime: Duration,
    key_fn: KeyFn<S>,
    /// It is `None` if the results are kept in the store.
    results: Option<Mutex<LruCache<CacheKey, CachedResult<S>>>>,
}

struct CachedResult<S: State> {
    expires_at: Time,
    output: Output<S>,
}

impl<S: State> NodeCache<S> {
    pub(super) fn new(lifetime: Duration, key_fn: KeyFn<S>) -> Self {
        Self {
            lifetime,
            key_fn,
            results: Some(Mutex::new(LruCache::new(CAPACITY))),
        }
    }

    pub(super) fn in_store(lifetime: Duration, key_fn: KeyFn<S>) -> Self {
        Self {
            lifetime,
            key_fn,
            results: None,
        }
    }

    pub(crate) fn is_in_store(&self) -> bool {
        self.results.is_none()
    }

    pub(crate) fn lifetime(&self) -> Duration {
        self.lifetime
    }

    /// Computes the key of a task. The order of a map's entries does not affect it.
    pub(crate) fn key(&self, state: &S, input: Option<&Payload>) -> Result<CacheKey> {
        let input = match input {
            Some(input) => Some(input.encode()?),
            None => None,
        };
        let user_key = (self.key_fn)(state)?;

        // An encoded value says where it ends, so the two parts need no separator.
        let mut hash = Sha256::new();
        hash.update(user_key.with_sorted_maps().bytes());
        if let Some(input) = input {
            hash.update(input.with_sorted_maps().bytes());
        }
        Ok(hash.finalize().into())
    }

    /// Returns a copy of the result under `key`, unless it has expired.
    pub(crate) fn get(&self, key: &CacheKey, now: Time) -> Option<Output<S>> {
        let mut results = self.results.as_ref()?.lock();
        let cached = results.get(key)?;
        if now < cached.expires_at {
            Some(cached.output.clone())
        } else {
            None
        }
    }

    /// Keeps a result, and evicts the least recently used one if the cache is full.
    pub(crate) fn put(&self, key: CacheKey, now: Time, output: Output<S>) {
        let expires_at = now.after(self.lifetime);
        if let Some(results) = &self.results {
            results.lock().put(key, CachedResult { expires_at, output });
        }
    }
}
