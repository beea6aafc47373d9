//! Finding a task's result in its node's cache, and keeping it there.
//!
//! A cache in memory holds results as they are. One in the store holds them in the form that an
//! export has, where a later version of the program may find them. So its key also covers the
//! state's version and the node's wiring, and a result that does not load is a miss.

use sha2::{Digest, Sha256};

use super::call_node::task_result;
use crate::error::{Error, Result};
use crate::graph::{CacheKey, NodeCache, NodeSpec, Topology};
use crate::machine::TaskResult;
use crate::node::{Attempt, Jump, Payload};
use crate::record::StoredResult;
use crate::state::State;
use crate::store::Store;

/// Where in the store the results of all nodes are kept.
const NAMESPACE: &[&str] = &["stepgraph-cache"];

/// The place of one task's result in its node's cache.
///
/// A cache only saves work. If the store fails, the task runs and its result stands, and the
/// failure is logged.
pub(super) struct CacheEntry<'a, S: State> {
    graph: &'a Topology<S>,
    cache: &'a NodeCache<S>,
    place: Place,
}

enum Place {
    Memory(CacheKey),
    Store { store: Store, key: String },
}

impl<'a, S: State> CacheEntry<'a, S> {
    /// Returns the task's entry, or `None` if its node has no cache.
    pub(super) fn of(
        graph: &'a Topology<S>,
        attempt: &Attempt,
        state: &S,
        input: Option<&Payload>,
    ) -> Result<Option<Self>> {
        let node = graph.node(attempt.position.node);
        let Some(cache) = &node.cache else {
            return Ok(None);
        };
        let key = cache.key(state, input)?;
        let place = if cache.is_in_store() {
            let Some(store) = attempt.env().store.clone() else {
                let message = "`cache_in_store` needs a store; see `with_store`";
                return Err(Error::usage(message));
            };
            Place::Store {
                store: store.without_embedder(),
                key: store_key(graph, node, &attempt.info().node, &key)?,
            }
        } else {
            Place::Memory(key)
        };
        Ok(Some(Self {
            graph,
            cache,
            place,
        }))
    }

    /// Returns the result that the entry holds, unless it has expired.
    pub(super) async fn get(&self, attempt: &Attempt) -> Option<TaskResult<S>> {
        match &self.place {
            Place::Memory(key) => {
                let output = self.cache.get(key, attempt.env().now())?;
                Some(task_result(attempt, output))
            }
            Place::Store { store, key } => {
                let loaded = self.load(store, key, attempt).await;
                loaded.unwrap_or_else(|error| {
                    tracing::warn!(%error, "a cached result cannot be used, so the node runs");
                    None
                })
            }
        }
    }

    /// Keeps a result for the cache's lifetime.
    pub(super) async fn put(&self, attempt: &Attempt, result: &TaskResult<S>) {
        match &self.place {
            Place::Memory(key) => {
                let output = (result.update.clone(), result.next.clone());
                self.cache.put(*key, attempt.env().now(), output);
            }
            Place::Store { store, key } => {
                if let Err(error) = self.save(store, key, result).await {
                    tracing::warn!(%error, "a node's result cannot be cached");
                }
            }
        }
    }

    async fn load(
        &self,
        store: &Store,
        key: &str,
        attempt: &Attempt,
    ) -> Result<Option<TaskResult<S>>> {
        let Some(text) = store.get::<String>(NAMESPACE, key).await? else {
            return Ok(None);
        };
        let stored: StoredResult = serde_json::from_str(&text)
            .map_err(|cause| Error::incompatible("it is not a result").caused_by(cause))?;
        let position = attempt.position;
        TaskResult::load(self.graph, position.task, position.node, &stored).map(Some)
    }

    async fn save(&self, store: &Store, key: &str, result: &TaskResult<S>) -> Result<()> {
        let text = serde_json::to_string(&result.store(self.graph)?)
            .map_err(|cause| Error::storage("cannot encode a result", cause))?;
        let lifetime = self.cache.lifetime();
        store.put_for(NAMESPACE, key, &text, lifetime).await
    }
}

/// Returns the store's key for a task of the node at `path`, whose key in memory would be `key`.
fn store_key<S: State>(
    graph: &Topology<S>,
    node: &NodeSpec<S>,
    path: &str,
    key: &CacheKey,
) -> Result<String> {
    let mut hash = Sha256::new();
    // Each part follows its length, so that no two lists of parts give the same bytes.
    let mut add = |part: &[u8]| {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    };
    add(key);
    add(graph.outline.diagram.name.as_bytes());
    add(path.as_bytes());
    add(&graph.schema.version().to_be_bytes());

    // A stored result names its successors, so it is wrong once they would be others.
    let mut may_go: Vec<_> = node
        .may_go
        .iter()
        .map(|to| &graph.node(to.index).name)
        .collect();
    may_go.sort();
    for name in may_go {
        add(name.as_bytes());
    }
    for route in node.routes.iter().flat_map(|routes| &routes.targets) {
        add(&[]);
        for jump in &route.0 {
            match jump {
                Jump::Node(to) => add(graph.node(to.index).name.as_bytes()),
                Jump::Send(to, input) => {
                    add(graph.node(to.index).name.as_bytes());
                    add(input.encode()?.canonical().bytes());
                }
                Jump::Exit(exit) => add(graph.exit_names()[exit.index as usize].as_bytes()),
            }
        }
    }
    Ok(hex::encode(hash.finalize()))
}
