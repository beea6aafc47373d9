//! A similarity search that reads only the items that the index proposes.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use parking_lot::RwLock;

use super::embedding::cosine_similarity;
use super::handle::Store;
use super::index::{MIN_VECTORS, NamespaceIndex, Source, VectorTable};
use super::item::Item;
use crate::clock::Time;
use crate::error::{Error, Result};

/// The fewest keys that the index is asked for. Asking for more than are needed makes it likelier
/// that the best are among them, and costs no reads.
const MIN_PROPOSALS: usize = 64;

/// The most items that a search by the index may ask for.
const MAX_NEEDED: usize = 1000;

/// How many times as many keys are asked for after too few have matched.
const WIDENING: usize = 4;

/// The index is not asked for more than one key in this many, since a scan is then about as cheap.
const MAX_SHARE: usize = 4;

/// One search by the index, and the matches that it has found so far.
struct Nearest<'a> {
    source: Source<'a>,
    index: &'a NamespaceIndex,
    query: &'a [f32],
    needed: usize,
    passes: &'a (dyn Fn(&Item) -> bool + Sync),
    now: Time,
    read_keys: HashSet<Vec<u8>>,
    matches: BTreeMap<Vec<u8>, Item>,
}

/// Returns at least `needed` items below `prefix` that pass the test and are among the most similar
/// to `query`, with their scores and in the order of their keys.
///
/// It returns `None` if the caller has to read every item: the namespace has no index, or too few
/// of the nearest items pass.
pub(super) async fn search(
    store: &Store,
    prefix: &[u8],
    query: &[f32],
    needed: usize,
    passes: &(dyn Fn(&Item) -> bool + Sync),
) -> Result<Option<Vec<Item>>> {
    // A search with no limit, or nearly none, is not worth building an index for.
    if needed > MAX_NEEDED {
        return Ok(None);
    }
    let Some(index) = store.indexes().get(prefix, query.len()) else {
        return Ok(None);
    };
    let backend = store.backend();
    let source = Source { backend, prefix };
    let Some(table) = index.refresh(source).await? else {
        return Ok(None);
    };
    let size = table.read().len();
    if size < MIN_VECTORS {
        return Ok(None);
    }

    let mut nearest = Nearest {
        source,
        index: &index,
        query,
        needed,
        passes,
        now: store.now(),
        read_keys: HashSet::new(),
        matches: BTreeMap::new(),
    };
    let mut count = needed.max(MIN_PROPOSALS);
    while count <= size / MAX_SHARE {
        let proposed = nearest.propose(&table, count).await?;
        nearest.read_until_enough(proposed).await?;
        if nearest.matches.len() >= needed {
            return Ok(Some(nearest.matches.into_values().collect()));
        }
        count *= WIDENING;
    }
    Ok(None)
}

impl Nearest<'_> {
    /// Asks for the `count` nearest keys on tokio's blocking pool, since comparing the query with
    /// vectors that are not yet linked can take long.
    async fn propose(
        &self,
        table: &Arc<RwLock<VectorTable>>,
        count: usize,
    ) -> Result<Vec<Vec<u8>>> {
        let table = Arc::clone(table);
        let (query, now) = (self.query.to_vec(), self.now);
        tokio::task::spawn_blocking(move || table.read().nearest(&query, count, now))
            .await
            .map_err(|cause| Error::storage("cannot search the index", cause))
    }

    /// Reads the proposed items in order, and stops soon after it has enough matches.
    async fn read_until_enough(&mut self, mut proposed: Vec<Vec<u8>>) -> Result<()> {
        proposed.retain(|key| self.read_keys.insert(key.clone()));
        for keys in proposed.chunks(self.needed.max(1)) {
            if self.matches.len() >= self.needed {
                break;
            }
            for (key, item) in keys.iter().zip(self.source.read(keys).await?) {
                match item {
                    Some(item) => self.consider(key, item),
                    None => self.index.report_missing(key),
                }
            }
        }
        Ok(())
    }

    fn consider(&mut self, key: &[u8], mut item: Item) {
        item.score = cosine_similarity(self.query, &item.stored.vector);
        if item.score.is_some() && !item.is_expired(self.now) && (self.passes)(&item) {
            self.matches.insert(key.into(), item);
        }
    }
}
