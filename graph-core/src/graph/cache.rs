//! A node's results, kept in memory for a while.

use std::num::NonZeroUsize;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::Output;
use crate::clock::Time;
use crate::error::Result;
use crate::node::Payload;
use crate::state::State;
use crate::value::Value;

const CAPACITY: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

type CacheKey = [u8; 32];
type KeyFn<S> = Box<dyn Fn(&S) -> Result<Value> + Send + Sync>;

pub(crate) struct NodeCache<S: State> {
    lifetime: Duration,
    key: KeyFn<S>,
    results: Mutex<LruCache<CacheKey, (Time, Output<S>)>>,
}

impl<S: State> NodeCache<S> {
    pub(super) fn new(lifetime: Duration, key: KeyFn<S>) -> Self {
        Self {
            lifetime,
            key,
            results: Mutex::new(LruCache::new(CAPACITY)),
        }
    }

    pub(crate) fn key(&self, state: &S, input: Option<&Payload>) -> Result<CacheKey> {
        let input = input.map(|input| input.encode()).transpose()?;
        let parts = std::iter::once((self.key)(state)?).chain(input);
        Ok(parts
            .fold(Sha256::new(), |hash, part| {
                hash.chain_update(part.canonical().bytes())
            })
            .finalize()
            .into())
    }

    pub(crate) fn get(&self, key: &CacheKey, now: Time) -> Option<Output<S>> {
        self.results
            .lock()
            .get(key)
            .filter(|(expires, _)| now < *expires)
            .map(|(_, output)| output.clone())
    }

    pub(crate) fn put(&self, key: CacheKey, now: Time, output: Output<S>) {
        self.results
            .lock()
            .put(key, (now.after(self.lifetime), output));
    }
}
