//! Key-value memory that threads share.

mod item;
mod search;
mod within;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::clock::{Clock, SystemClock, Time};
use crate::error::{Error, NodeResult, Result};
use crate::value::Value;
pub use item::Item;
pub(crate) use item::Stored;
use item::{item_key, namespace_key};
pub use search::Search;

/// Where a [`Store`] keeps its bytes. Implement it with `#[async_trait]`, and test it with
/// [`conformance`](crate::testing::conformance).
#[async_trait]
pub trait StoreBackend: Send + Sync + 'static {
    /// Sets a key of up to 400 bytes, durably. `expires` matters only to [`sweep`](Self::sweep).
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()>;

    /// A key's value.
    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>>;

    /// Removes a key, durably. Returns whether it existed.
    async fn remove(&self, key: &[u8]) -> Result<bool>;

    /// Up to `limit` keys and values in byte order, from `start` up to but not including `end`.
    async fn scan(&self, start: &[u8], end: &[u8], limit: usize)
    -> Result<Vec<(Vec<u8>, Vec<u8>)>>;

    /// Removes the keys that expire at `now` or earlier, and counts them.
    async fn sweep(&self, now: SystemTime) -> Result<u64>;
}

/// Turns texts into vectors, for similarity search. Implement it with `#[async_trait]`.
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// One vector for each text, in order.
    async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>>;
}

/// Values by namespace and key, shared by all threads. Clones share the data.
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
}

impl Store {
    /// A store on the given back end.
    pub fn new(backend: impl StoreBackend) -> Self {
        Self {
            backend: Arc::new(backend),
            clock: Arc::new(SystemClock),
            embedder: None,
        }
    }

    /// Embeds the text of each value that is put from now on, for [`Search::similar_to`].
    #[must_use]
    pub fn with_embedder(self, embedder: impl Embedder) -> Self {
        Self {
            embedder: Some(Arc::new(embedder)),
            ..self
        }
    }

    /// Takes the time from `clock`. Inside a graph, the store uses the graph's clock.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        self.on(Arc::new(clock))
    }

    /// The items below `namespace`, as a store of their own that reaches no others: one tenant's, say.
    pub fn within(&self, namespace: &[&str]) -> Result<Self> {
        let part = within::Within {
            whole: self.backend.clone(),
            prefix: namespace_key(namespace)?,
        };
        Ok(Self {
            backend: Arc::new(part),
            ..self.clone()
        })
    }

    /// Sets a value, for good.
    pub async fn put<T: Serialize + ?Sized>(
        &self,
        namespace: &[&str],
        key: &str,
        value: &T,
    ) -> Result<()> {
        self.write(namespace, key, Value::encode(value)?, None)
            .await
    }

    /// Sets a value that disappears after `lifetime`.
    pub async fn put_for<T: Serialize + ?Sized>(
        &self,
        namespace: &[&str],
        key: &str,
        value: &T,
        lifetime: Duration,
    ) -> Result<()> {
        self.write(namespace, key, Value::encode(value)?, Some(lifetime))
            .await
    }

    /// A value.
    pub async fn get<T: DeserializeOwned>(
        &self,
        namespace: &[&str],
        key: &str,
    ) -> Result<Option<T>> {
        self.item(namespace, key)
            .await?
            .map(|item| item.value())
            .transpose()
    }

    /// A value with its times.
    pub async fn item(&self, namespace: &[&str], key: &str) -> Result<Option<Item>> {
        let key = item_key(namespace, key)?;
        let item = self
            .backend
            .get(&key)
            .await?
            .map(|bytes| Item::decode(&key, &bytes))
            .transpose()?;
        Ok(item.filter(|item| item.lives_at(self.now())))
    }

    /// Removes a value. Returns whether it was stored.
    pub async fn delete(&self, namespace: &[&str], key: &str) -> Result<bool> {
        self.backend.remove(&item_key(namespace, key)?).await
    }

    /// The items in `prefix` and in all namespaces below it. Narrow the search, then await it.
    pub fn search(&self, prefix: &[&str]) -> Search<'_> {
        Search::new(self, namespace_key(prefix))
    }

    /// The namespaces that hold items at or below `prefix`, sorted, and cut to `depth` labels.
    pub async fn namespaces(
        &self,
        prefix: &[&str],
        depth: Option<usize>,
    ) -> Result<Vec<Vec<String>>> {
        let mut found = BTreeSet::new();
        self.each(namespace_key(prefix)?, |item| {
            found.insert(
                item.namespace()
                    .iter()
                    .take(depth.unwrap_or(usize::MAX))
                    .cloned()
                    .collect(),
            );
            true
        })
        .await?;
        Ok(found.into_iter().collect())
    }

    /// Frees the space of expired items, which are already invisible, and counts them.
    pub async fn sweep(&self) -> Result<u64> {
        self.backend.sweep(self.clock.now()).await
    }

    pub(crate) fn on(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Puts an item back as it was exported, unless the stored one is as new. Says whether it did.
    pub(crate) async fn restore(&self, item: &Item) -> Result<bool> {
        let namespace: Vec<_> = item.namespace().iter().map(String::as_str).collect();
        if self
            .item(&namespace, item.key())
            .await?
            .is_some_and(|ours| ours.updated_at() >= item.updated_at())
        {
            return Ok(false);
        }
        self.save(&item_key(&namespace, item.key())?, &item.stored)
            .await
            .map(|()| true)
    }

    /// Shows the live items below `prefix` to `visit`, in order, for as long as it returns true.
    pub(crate) async fn each(
        &self,
        prefix: Vec<u8>,
        mut visit: impl FnMut(Item) -> bool,
    ) -> Result<()> {
        const PAGE: usize = 256;
        // UTF-8 has no byte 0xFF, so this is past every key with the prefix.
        let end = [&prefix[..], &[0xFF]].concat();
        let (mut start, now) = (prefix, self.now());
        loop {
            let page = self.backend.scan(&start, &end, PAGE).await?;
            for (key, bytes) in &page {
                let item = Item::decode(key, bytes)?;
                if item.lives_at(now) && !visit(item) {
                    return Ok(());
                }
            }
            let Some((last, _)) = page.get(PAGE - 1) else {
                return Ok(());
            };
            start = [last, &[0][..]].concat();
        }
    }

    fn now(&self) -> Time {
        self.clock.now().into()
    }

    async fn write(
        &self,
        namespace: &[&str],
        key: &str,
        value: Value,
        lifetime: Option<Duration>,
    ) -> Result<()> {
        let now = self.now();
        // A damaged item must not stand in the way of its replacement.
        let earlier = self.item(namespace, key).await.ok().flatten();
        let key = item_key(namespace, key)?;
        let vector = match self.embedder {
            Some(_) => self.embed(item::text_of(&value.to_json())).await?,
            None => Vec::new(),
        };
        let created = earlier.map_or(now, |item| item.stored.created);
        let expires = lifetime.map(|lifetime| now.after(lifetime));
        self.save(
            &key,
            &Stored {
                value,
                vector,
                created,
                updated: now,
                expires,
            },
        )
        .await
    }

    async fn save(&self, key: &[u8], stored: &Stored) -> Result<()> {
        self.backend
            .put(key, stored.encode()?, stored.expires.map(Into::into))
            .await
    }

    async fn embed(&self, text: String) -> Result<Vec<f32>> {
        let embedder = self
            .embedder
            .as_ref()
            .ok_or_else(|| Error::usage("the store has no embedder"))?;
        if text.is_empty() {
            return Ok(Vec::new());
        }
        let mut vectors = embedder
            .embed(&[text])
            .await
            .map_err(|error| Error::from_node(error).about("embedder"))?;
        vectors
            .pop()
            .ok_or_else(|| Error::usage("the embedder returned no vector"))
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}
