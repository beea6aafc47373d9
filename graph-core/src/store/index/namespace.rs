//! The index of one namespace, and how it keeps up with the back end.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::try_join_all;
use parking_lot::{Mutex, RwLock};

use super::table::VectorTable;
use crate::error::Result;
use crate::store::backend::StoreBackend;
use crate::store::item::Item;
use crate::store::puts::{Cursor, Puts};
use crate::store::scan::visit_all;

/// How many items are read at once.
const CONCURRENT_READS: usize = 16;

/// Where a namespace's items are: a back end, and the prefix of their keys in it. Stores that were
/// narrowed differently reach one namespace through different sources.
#[derive(Clone, Copy)]
pub(in crate::store) struct Source<'a> {
    pub backend: &'a dyn StoreBackend,
    pub prefix: &'a [u8],
}

impl Source<'_> {
    /// Reads the items of keys that lack the prefix, expired or not.
    pub(in crate::store) async fn read(self, keys: &[Vec<u8>]) -> Result<Vec<Option<Item>>> {
        let mut items = Vec::new();
        for group in keys.chunks(CONCURRENT_READS) {
            let reads: Vec<_> = group.iter().map(|key| self.read_one(key)).collect();
            items.extend(try_join_all(reads).await?);
        }
        Ok(items)
    }

    async fn read_one(self, key: &[u8]) -> Result<Option<Item>> {
        let key = [self.prefix, key].concat();
        let bytes = self.backend.get(&key).await?;
        bytes.map(|bytes| Item::decode(&key, &bytes)).transpose()
    }
}

/// The index of one namespace, for vectors of one length. It is empty until it is first refreshed.
///
/// One search at a time refreshes it, so a key's entry always comes from the latest read of that
/// key. The cursor moves only after the table has changed, so a refresh that fails or is dropped
/// loses nothing.
pub(in crate::store) struct NamespaceIndex {
    dimensions: usize,
    loaded: tokio::sync::Mutex<Option<Loaded>>,
    /// Keys that a search found deleted. The next refresh reads them again, since they may have
    /// been put anew since.
    missing: Mutex<BTreeSet<Vec<u8>>>,
}

struct Loaded {
    table: Arc<RwLock<VectorTable>>,
    /// The table reflects every put before this.
    cursor: Cursor,
}

impl NamespaceIndex {
    pub(super) fn new(dimensions: usize) -> Self {
        Self {
            dimensions,
            loaded: tokio::sync::Mutex::default(),
            missing: Mutex::default(),
        }
    }

    /// Returns a table that reflects every put that was acknowledged before this call, or `None`
    /// if the back end keeps no track of puts.
    pub(in crate::store) async fn refresh(
        &self,
        source: Source<'_>,
    ) -> Result<Option<Arc<RwLock<VectorTable>>>> {
        let mut loaded = self.loaded.lock().await;
        let cursor = loaded.as_ref().map(|loaded| &loaded.cursor);
        let puts = source.backend.puts_since(source.prefix, cursor).await?;
        let Some(Puts { keys, cursor }) = puts else {
            return Ok(None);
        };

        let changed = keys.map(|keys| self.changed_keys(source, &keys));
        let table = match (&*loaded, changed) {
            (Some(Loaded { table, .. }), Some(changed)) if !table.read().is_worn(changed.len()) => {
                update(table, source, &changed).await?;
                Arc::clone(table)
            }
            _ => {
                // The old table goes first, so that the two do not take memory together.
                *loaded = None;
                Arc::new(RwLock::new(self.load(source).await?))
            }
        };
        *loaded = Some(Loaded {
            table: Arc::clone(&table),
            cursor,
        });
        Ok(Some(table))
    }

    /// Notes that a key which the table proposed has no item.
    pub(in crate::store) fn report_missing(&self, key: &[u8]) {
        self.missing.lock().insert(key.into());
    }

    /// Returns the keys to read again, without their prefix and each once.
    fn changed_keys(&self, source: Source<'_>, put_keys: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let mut keys = std::mem::take(&mut *self.missing.lock());
        keys.extend(
            put_keys
                .iter()
                .map(|key| key[source.prefix.len()..].to_vec()),
        );
        keys.into_iter().collect()
    }

    async fn load(&self, source: Source<'_>) -> Result<VectorTable> {
        let mut table = VectorTable::new(self.dimensions);
        let add = |key: &[u8], item: Item| {
            table.set(&key[source.prefix.len()..], Some(&item.stored));
            true
        };
        visit_all(source.backend, source.prefix, add).await?;
        table.publish();
        Ok(table)
    }
}

async fn update(table: &RwLock<VectorTable>, source: Source<'_>, keys: &[Vec<u8>]) -> Result<()> {
    for group in keys.chunks(CONCURRENT_READS) {
        let items = source.read(group).await?;
        let mut table = table.write();
        for (key, item) in group.iter().zip(&items) {
            table.set(key, item.as_ref().map(|item| &item.stored));
        }
        table.publish();
    }
    Ok(())
}
