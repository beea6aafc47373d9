//! The store as its users hold it: typed reads and writes on top of a back end.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::atomic_write::AtomicWrite;
use super::backend::StoreBackend;
use super::embedding::{Embedder, text_to_embed};
#[cfg(feature = "similarity-index")]
use super::index::Indexes;
use super::item::{Item, Stored};
use super::key::{encode_key, namespace_prefix};
use super::prefixed::PrefixedBackend;
use super::scan::visit_all;
use crate::clock::{Clock, SystemClock, Time};
use crate::error::{Error, Result};
use crate::value::Value;

/// Keeps values by namespace and key, for all threads to share.
///
/// A `Store` is a handle to a back end, with the clock that dates its items and an optional
/// embedder. Clones share the data. No read returns an item that has expired, whether or not
/// [`sweep`](Self::sweep) has removed it yet.
///
/// A namespace is a list of labels. Labels and key take at most 400 bytes together.
///
/// ```
/// # #[tokio::main] async fn main() -> stepgraph::Result<()> {
/// use stepgraph::MemoryCheckpointer;
///
/// let store = MemoryCheckpointer::new().store();
/// store.put(&["users", "ada"], "language", "ko").await?;
/// assert_eq!(store.get::<String>(&["users", "ada"], "language").await?.as_deref(), Some("ko"));
/// assert_eq!(store.search(&["users"]).await?.len(), 1);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn StoreBackend>,
    clock: Arc<dyn Clock>,
    embedder: Option<Arc<dyn Embedder>>,
    /// The fields whose text is embedded, if not all.
    embedded_fields: Option<Arc<[String]>>,
    #[cfg(feature = "similarity-index")]
    indexes: Indexes,
}

impl Store {
    /// Creates a store on `backend`, with the system's clock and no embedder.
    pub fn new(backend: impl StoreBackend) -> Self {
        Self {
            backend: Arc::new(backend),
            clock: Arc::new(SystemClock),
            embedder: None,
            embedded_fields: None,
            #[cfg(feature = "similarity-index")]
            indexes: Indexes::new(),
        }
    }

    /// Embeds the text of each value that is put from now on, so that
    /// [`Search::similar_to`](crate::store::Search::similar_to) can rank it.
    #[must_use]
    pub fn with_embedder(self, embedder: impl Embedder) -> Self {
        Self {
            embedder: Some(Arc::new(embedder)),
            ..self
        }
    }

    /// Returns the same store without its embedder, for items whose text must not be sent to one.
    /// They have no score in a similarity search.
    #[must_use]
    pub fn without_embedder(self) -> Self {
        Self {
            embedder: None,
            ..self
        }
    }

    /// Returns the same store, which embeds only these fields of each value that is put. A dot
    /// reaches into an object, or into each object of a list: `sections.title`.
    #[must_use]
    pub fn with_embedded_fields(self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            embedded_fields: Some(fields.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// Takes the time from `clock`. Inside a graph, the store uses the graph's clock.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        self.with_shared_clock(Arc::new(clock))
    }

    /// Returns a store that holds only the items in `namespace` and below it, such as those of one
    /// tenant. Its namespaces are relative to `namespace`, and it can reach no other items.
    pub fn within(&self, namespace: &[&str]) -> Result<Self> {
        let backend = PrefixedBackend {
            inner: Arc::clone(&self.backend),
            prefix: namespace_prefix(namespace)?,
        };
        Ok(Self {
            #[cfg(feature = "similarity-index")]
            indexes: self.indexes.within(&backend.prefix),
            backend: Arc::new(backend),
            ..self.clone()
        })
    }

    /// Sets a value that never expires.
    pub async fn put<T: Serialize + ?Sized>(
        &self,
        namespace: &[&str],
        key: &str,
        value: &T,
    ) -> Result<()> {
        let value = Value::encode(value)?;
        self.put_value(namespace, key, value, None).await
    }

    /// Sets a value as [`put`](Self::put) does, but refuses one that [`get`](Self::get) could not
    /// read as a `T`. `put` cannot tell, since it also takes types that are only ever written.
    pub async fn put_checked<T: Serialize + DeserializeOwned>(
        &self,
        namespace: &[&str],
        key: &str,
        value: &T,
    ) -> Result<()> {
        let value = Value::encode_checked(value)?;
        self.put_value(namespace, key, value, None).await
    }

    /// Sets a value that expires after `lifetime`.
    pub async fn put_for<T: Serialize + ?Sized>(
        &self,
        namespace: &[&str],
        key: &str,
        value: &T,
        lifetime: Duration,
    ) -> Result<()> {
        let value = Value::encode(value)?;
        self.put_value(namespace, key, value, Some(lifetime)).await
    }

    /// Returns a value, or `None` if it is missing or has expired.
    pub async fn get<T: DeserializeOwned>(
        &self,
        namespace: &[&str],
        key: &str,
    ) -> Result<Option<T>> {
        match self.item(namespace, key).await? {
            Some(item) => Ok(Some(item.value()?)),
            None => Ok(None),
        }
    }

    /// Returns a value with its times, or `None` if it is missing or has expired.
    pub async fn item(&self, namespace: &[&str], key: &str) -> Result<Option<Item>> {
        let encoded_key = encode_key(namespace, key)?;
        let Some(bytes) = self.backend.get(&encoded_key).await? else {
            return Ok(None);
        };
        let item = Item::decode(&encoded_key, &bytes)?;
        if item.is_expired(self.now()) {
            return Ok(None);
        }
        Ok(Some(item))
    }

    /// Begins the lifetime of an item again, as if it had just been put, without calling the embedder.
    ///
    /// Returns whether it did. It does not if the item has no lifetime, or has changed or expired
    /// since it was read.
    pub async fn renew(&self, item: &Item) -> Result<bool> {
        let Some(expires) = item.expires_at() else {
            return Ok(false);
        };
        let namespace: Vec<_> = item.namespace().iter().map(String::as_str).collect();
        let encoded_key = encode_key(&namespace, item.key())?;
        let Some(bytes) = self.backend.get(&encoded_key).await? else {
            return Ok(false);
        };
        let now = self.now();
        let current = Item::decode(&encoded_key, &bytes)?;
        if current.version() != item.version() || current.is_expired(now) {
            return Ok(false);
        }
        let lifetime = expires
            .duration_since(item.updated_at())
            .unwrap_or_default();
        let updated = now.max(current.stored.updated);
        let renewed = Stored {
            updated,
            expires: Some(updated.after(lifetime)),
            ..current.stored
        };
        let mut write = AtomicWrite::new();
        write.expect(&encoded_key, Some(bytes));
        write.put(
            &encoded_key,
            renewed.encode()?,
            renewed.expires.map(SystemTime::from),
        );
        self.backend.write_if(&write).await
    }

    /// Removes a value. Returns whether it was stored.
    pub async fn delete(&self, namespace: &[&str], key: &str) -> Result<bool> {
        let encoded_key = encode_key(namespace, key)?;
        self.backend.remove(&encoded_key).await
    }

    /// Returns the namespaces that hold items at or below `prefix`, in sorted order. With a
    /// `depth`, each is cut to that many labels, and those that become equal are listed once.
    pub async fn namespaces(
        &self,
        prefix: &[&str],
        depth: Option<usize>,
    ) -> Result<Vec<Vec<String>>> {
        let mut namespaces = BTreeSet::new();
        let add_namespace = |item: Item| {
            let mut namespace = item.namespace;
            if let Some(depth) = depth {
                namespace.truncate(depth);
            }
            namespaces.insert(namespace);
            true
        };
        self.visit_items(namespace_prefix(prefix)?, add_namespace)
            .await?;
        Ok(namespaces.into_iter().collect())
    }

    /// Removes the expired items, which reads already skip, and returns how many there were. A
    /// store from [`within`](Self::within) removes only its own.
    pub async fn sweep(&self) -> Result<u64> {
        self.backend.sweep(self.clock.now()).await
    }

    /// Takes the time from a clock that is shared with others, such as a graph's.
    pub(crate) fn with_shared_clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Puts an exported item back with its own times and vector, unless the store holds one that
    /// is at least as new. Returns whether it put the item.
    pub(crate) async fn import_item(&self, item: &Item) -> Result<bool> {
        let namespace: Vec<_> = item.namespace().iter().map(String::as_str).collect();
        if let Some(existing) = self.item(&namespace, item.key()).await?
            && existing.updated_at() >= item.updated_at()
        {
            return Ok(false);
        }
        let encoded_key = encode_key(&namespace, item.key())?;
        self.put_stored(&encoded_key, &item.stored).await?;
        Ok(true)
    }

    /// Calls `visit` with each unexpired item whose encoded key starts with `prefix`, in the order
    /// of the keys, until `visit` returns `false`.
    pub(crate) async fn visit_items(
        &self,
        prefix: Vec<u8>,
        mut visit: impl FnMut(Item) -> bool,
    ) -> Result<()> {
        let now = self.now();
        let visit_live = |_: &[u8], item: Item| item.is_expired(now) || visit(item);
        visit_all(self.backend(), &prefix, visit_live).await
    }

    /// Returns the vector of `text`. An empty text has an empty vector, and costs no call to the
    /// embedder.
    pub(super) async fn embed(&self, text: String) -> Result<Vec<f32>> {
        let Some(embedder) = &self.embedder else {
            return Err(Error::usage("the store has no embedder"));
        };
        if text.is_empty() {
            return Ok(Vec::new());
        }
        let mut vectors = embedder
            .embed(&[text])
            .await
            .map_err(|error| Error::from_user(error).with_subject("embedder"))?;
        vectors
            .pop()
            .ok_or_else(|| Error::usage("the embedder returned no vector"))
    }

    /// Returns the vector to store with `value`, which is empty if the store has no embedder.
    pub(super) async fn vector_of(&self, value: &Value) -> Result<Vec<f32>> {
        if self.embedder.is_none() {
            return Ok(Vec::new());
        }
        let text = text_to_embed(&value.to_json(), self.embedded_fields.as_deref());
        self.embed(text).await
    }

    pub(super) fn backend(&self) -> &dyn StoreBackend {
        &*self.backend
    }

    #[cfg(feature = "similarity-index")]
    pub(super) fn indexes(&self) -> &Indexes {
        &self.indexes
    }

    pub(super) fn clock(&self) -> &dyn Clock {
        &*self.clock
    }

    pub(super) fn now(&self) -> Time {
        self.clock.now().into()
    }

    /// Dates a value, embeds it if the store has an embedder, and stores it.
    async fn put_value(
        &self,
        namespace: &[&str],
        key: &str,
        value: Value,
        lifetime: Option<Duration>,
    ) -> Result<()> {
        let now = self.now();
        let created = match self.item(namespace, key).await {
            Ok(Some(existing)) => existing.stored.created,
            // An item that cannot be read counts as missing, so that a damaged one can be replaced.
            Ok(None) | Err(_) => now,
        };
        let encoded_key = encode_key(namespace, key)?;
        let vector = self.vector_of(&value).await?;
        let stored = Stored {
            value,
            vector,
            created,
            updated: now,
            expires: lifetime.map(|lifetime| now.after(lifetime)),
        };
        self.put_stored(&encoded_key, &stored).await
    }

    async fn put_stored(&self, encoded_key: &[u8], stored: &Stored) -> Result<()> {
        let bytes = stored.encode()?;
        let expires = stored.expires.map(SystemTime::from);
        self.backend.put(encoded_key, bytes, expires).await
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}
