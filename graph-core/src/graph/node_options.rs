//! The settings of one node.

use std::time::Duration;

use serde::Serialize;

use super::cache::NodeCache;
use super::topology::NodeSpec;
use crate::flow::Limit;
use crate::node::Retry;
use crate::state::State;
use crate::value::Value;

/// The settings of one node, which [`Builder::configure`](crate::Builder::configure) returns.
pub struct NodeOptions<'a, S: State> {
    pub(super) node: &'a mut NodeSpec<S>,
}

debug_by_name!(NodeOptions<'a, S>, ['a, S: State]);

impl<S: State> NodeOptions<'_, S> {
    /// Tries the node again after a failure. Its recorded steps and answers are kept.
    pub fn retry(self, retry: Retry) -> Self {
        self.node.policy.retry = Some(retry);
        self
    }

    /// Fails each attempt that takes longer than `timeout`.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.node.policy.timeout = Some(timeout);
        self
    }

    /// Makes each attempt wait for room under the limit that `limit` returns, and under any that were
    /// added before. The wait does not count towards the node's timeout, and a node that pauses gives
    /// its permits back.
    pub fn limit(self, limit: impl Fn(&S) -> Limit + Send + Sync + 'static) -> Self {
        self.node.limits.push(Box::new(limit));
        self
    }

    /// Makes the node wait until no other task is due. Tasks that are sent to it do not wait.
    pub fn defer(self) -> Self {
        self.node.deferred = true;
        self
    }

    /// Stops every run before the node.
    pub fn pause_before(self) -> Self {
        self.node.pause_before = true;
        self
    }

    /// Stops every run after the node, if anything is left to do.
    pub fn pause_after(self) -> Self {
        self.node.pause_after = true;
        self
    }

    /// Fails the node as [`Diverged`](crate::ErrorKind::Diverged) if it runs again and does not ask
    /// for all that it has recorded. It fails before it begins any new work.
    ///
    /// Other nodes go on, and report what they left [unread](crate::Status::unread).
    pub fn strict_replay(self) -> Self {
        self.node.is_strict = true;
        self
    }

    /// Adds an earlier name, under which paused threads may know the node.
    pub fn alias(self, name: &str) -> Self {
        self.node.aliases.push(name.into());
        self
    }

    /// Reuses the node's result for `lifetime` when `key` and the task's input are the same.
    ///
    /// The cache is in memory and holds the 1,024 results that were used last. All threads share it,
    /// so `key` must cover all that the node reads. The result of a task that has waited or taken
    /// signals is not kept. For a cache that outlasts the process, see
    /// [`cache_in_store`](Self::cache_in_store).
    pub fn cache<K: Serialize>(
        self,
        lifetime: Duration,
        key: impl Fn(&S) -> K + Send + Sync + 'static,
    ) -> Self {
        let encoded_key = Box::new(move |state: &S| Value::encode(&key(state)));
        self.node.cache = Some(NodeCache::new(lifetime, encoded_key));
        self
    }

    /// Does the same as [`cache`](Self::cache), but keeps the results in the run's store, so that
    /// they outlast a restart and other processes share them. A run with no store fails.
    ///
    /// They lie in the namespace `stepgraph-cache` until a [`sweep`](crate::Store::sweep) after they
    /// expire, are never embedded, and lack the fields that are not stored. A result is not used
    /// once the state's version or the node's wiring has changed, or if it no longer decodes. When
    /// the node's code changes, change what `key` returns.
    pub fn cache_in_store<K: Serialize>(
        self,
        lifetime: Duration,
        key: impl Fn(&S) -> K + Send + Sync + 'static,
    ) -> Self {
        let encoded_key = Box::new(move |state: &S| Value::encode(&key(state)));
        self.node.cache = Some(NodeCache::in_store(lifetime, encoded_key));
        self
    }
}
