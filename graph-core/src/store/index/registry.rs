//! Which namespaces have an index.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::namespace::NamespaceIndex;

/// A namespace with fewer vectors than this has no index, so a search of it is exact.
pub(in crate::store) const MIN_VECTORS: usize = 2000;

/// The most indexes that one store keeps.
const MAX_INDEXES: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// A namespace's whole prefix, and the length of the vectors.
type IndexKey = (Vec<u8>, usize);

/// The indexes of a store, which its clones and the stores narrowed from it share.
///
/// A search that has read a whole namespace reports its size, and a large one gets an empty index,
/// which the next search fills. A program that searches once therefore builds nothing.
#[derive(Clone)]
pub(in crate::store) struct Indexes {
    /// The prefix that the holder's back end adds to every key.
    scope: Vec<u8>,
    by_namespace: Arc<Mutex<LruCache<IndexKey, Arc<NamespaceIndex>>>>,
}

impl Indexes {
    pub(in crate::store) fn new() -> Self {
        Self {
            scope: Vec::new(),
            by_namespace: Arc::new(Mutex::new(LruCache::new(MAX_INDEXES))),
        }
    }

    /// Returns the same indexes, for a store that is narrowed to `prefix`.
    pub(in crate::store) fn within(&self, prefix: &[u8]) -> Self {
        Self {
            scope: [&self.scope, prefix].concat(),
            by_namespace: Arc::clone(&self.by_namespace),
        }
    }

    pub(in crate::store) fn get(
        &self,
        prefix: &[u8],
        dimensions: usize,
    ) -> Option<Arc<NamespaceIndex>> {
        let key = self.key(prefix, dimensions);
        self.by_namespace.lock().get(&key).cloned()
    }

    /// Gives a namespace an index, or takes it away, according to how many `vectors` it has.
    pub(in crate::store) fn report_size(&self, prefix: &[u8], dimensions: usize, vectors: usize) {
        let key = self.key(prefix, dimensions);
        let mut by_namespace = self.by_namespace.lock();
        if vectors < MIN_VECTORS {
            by_namespace.pop(&key);
        } else {
            by_namespace.get_or_insert(key, || Arc::new(NamespaceIndex::new(dimensions)));
        }
    }

    fn key(&self, prefix: &[u8], dimensions: usize) -> IndexKey {
        ([&self.scope, prefix].concat(), dimensions)
    }
}
