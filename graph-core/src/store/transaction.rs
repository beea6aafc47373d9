//! Changing several items at once, and only if others have not changed them first.
//!
//! Users state conditions on items, and a back end knows only bytes. So a transaction reads the
//! items, tests the conditions itself, and then has the back end write on condition that the bytes
//! are still those that it read. If they are not, it begins again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use futures_util::future::{BoxFuture, try_join_all};
use serde::Serialize;

use super::atomic_write::AtomicWrite;
use super::handle::Store;
use super::item::{Item, Stored};
use super::key::encode_key;
use super::version::Version;
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::MAX_RECORD;
use crate::value::Value;

/// The most items that one transaction may test or change.
const MAX_ITEMS: usize = 1000;

/// How often a transaction begins again before it gives up. It does so only when an item has been
/// put and still meets its condition.
const MAX_ATTEMPTS: usize = 100;

/// Changes to items of a [`Store`] that are made all together or not at all, and only if every
/// condition holds. [`Store::transaction`] begins one.
///
/// Await it to learn whether the changes were made. An expired item counts as absent. A transaction
/// covers up to 1,000 items and writes up to 64 MiB.
///
/// ```
/// # #[tokio::main] async fn main() -> stepgraph::Result<()> {
/// let store = stepgraph::MemoryCheckpointer::new().store();
/// store.put(&["stock"], "lamp", &1).await?;
///
/// let sold = store
///     .transaction()
///     .if_value(&["stock"], "lamp", &1)
///     .if_absent(&["orders"], "17")
///     .put(&["stock"], "lamp", &0)
///     .put(&["orders"], "17", "lamp")
///     .await?;
/// assert!(sold);
/// # Ok(()) }
/// ```
#[must_use = "a transaction does nothing until it is awaited"]
pub struct Transaction<'a> {
    store: &'a Store,
    /// The first mistake in building it, which is kept until the transaction is awaited.
    error: Option<Error>,
    /// Each condition with the encoded key of its item.
    conditions: Vec<(Vec<u8>, Condition)>,
    /// By encoded key, what to put, or `None` to delete the item.
    changes: BTreeMap<Vec<u8>, Option<Put>>,
}

debug_by_name!(Transaction<'a>, ['a]);

enum Condition {
    Absent,
    Version(Version),
    /// The value in its canonical form.
    Value(Value),
}

struct Put {
    value: Value,
    lifetime: Option<Duration>,
    /// The value's embedding, once the conditions have held for the first time.
    vector: Option<Vec<f32>>,
}

/// What the back end held for each of a transaction's keys that had a value.
type Found = BTreeMap<Vec<u8>, Vec<u8>>;

impl Store {
    /// Begins a transaction. Add conditions and changes, then await it.
    ///
    /// It fails with [`ErrorKind::Usage`] on a back end that does not implement
    /// [`write_if`](crate::store::StoreBackend::write_if).
    pub fn transaction(&self) -> Transaction<'_> {
        Transaction {
            store: self,
            error: None,
            conditions: Vec::new(),
            changes: BTreeMap::new(),
        }
    }

    /// Sets a value unless the item exists. Returns whether it did.
    pub async fn put_if_absent<T: Serialize + ?Sized>(
        &self,
        namespace: &[&str],
        key: &str,
        value: &T,
    ) -> Result<bool> {
        let transaction = self.transaction().if_absent(namespace, key);
        transaction.put(namespace, key, value).await
    }

    /// Sets a value that never expires, if the item still has the `expected` version. Returns
    /// whether it did.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> stepgraph::Result<()> {
    /// # let store = stepgraph::MemoryCheckpointer::new().store();
    /// store.put_if_absent(&["counts"], "visits", &0).await?;
    /// while let Some(item) = store.item(&["counts"], "visits").await? {
    ///     let visits = item.value::<u64>()? + 1;
    ///     if store.compare_and_set(&["counts"], "visits", item.version(), &visits).await? {
    ///         break;
    ///     }
    /// }
    /// assert_eq!(store.get(&["counts"], "visits").await?, Some(1));
    /// # Ok(()) }
    /// ```
    pub async fn compare_and_set<T: Serialize + ?Sized>(
        &self,
        namespace: &[&str],
        key: &str,
        expected: Version,
        value: &T,
    ) -> Result<bool> {
        let transaction = self.transaction().if_version(namespace, key, expected);
        transaction.put(namespace, key, value).await
    }
}

impl Transaction<'_> {
    /// Requires the item to be missing or expired.
    pub fn if_absent(self, namespace: &[&str], key: &str) -> Self {
        self.with_condition(namespace, key, Ok(Condition::Absent))
    }

    /// Requires the item to have this [`version`](Item::version).
    pub fn if_version(self, namespace: &[&str], key: &str, version: Version) -> Self {
        self.with_condition(namespace, key, Ok(Condition::Version(version)))
    }

    /// Requires the item to have a value that serialises as `value` does. The order of fields and
    /// of a map's entries does not matter.
    pub fn if_value<T: Serialize + ?Sized>(self, namespace: &[&str], key: &str, value: &T) -> Self {
        let condition = Value::encode(value).map(|value| Condition::Value(value.canonical()));
        self.with_condition(namespace, key, condition)
    }

    /// Sets a value that never expires.
    pub fn put<T: Serialize + ?Sized>(self, namespace: &[&str], key: &str, value: &T) -> Self {
        self.with_change(namespace, key, Put::new(value, None).map(Some))
    }

    /// Sets a value that expires after `lifetime`.
    pub fn put_for<T: Serialize + ?Sized>(
        self,
        namespace: &[&str],
        key: &str,
        value: &T,
        lifetime: Duration,
    ) -> Self {
        self.with_change(namespace, key, Put::new(value, Some(lifetime)).map(Some))
    }

    /// Removes an item, if it exists.
    pub fn delete(self, namespace: &[&str], key: &str) -> Self {
        self.with_change(namespace, key, Ok(None))
    }

    fn with_condition(
        mut self,
        namespace: &[&str],
        key: &str,
        condition: Result<Condition>,
    ) -> Self {
        match (encode_key(namespace, key), condition) {
            (Ok(encoded_key), Ok(condition)) => self.conditions.push((encoded_key, condition)),
            (Err(error), _) | (_, Err(error)) => self.fail(error),
        }
        self
    }

    fn with_change(mut self, namespace: &[&str], key: &str, change: Result<Option<Put>>) -> Self {
        match (encode_key(namespace, key), change) {
            (Ok(encoded_key), Ok(change)) => {
                if self.changes.insert(encoded_key, change).is_some() {
                    let message = format!("the transaction changes {namespace:?} {key:?} twice");
                    self.fail(Error::usage(message));
                }
            }
            (Err(error), _) | (_, Err(error)) => self.fail(error),
        }
        self
    }

    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    async fn run(mut self) -> Result<bool> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        for _ in 0..MAX_ATTEMPTS {
            let found = self.read_items().await?;
            if !self.conditions_hold(&found)? {
                return Ok(false);
            }
            if self.embed_values().await? {
                // Embedding takes long enough for an item to expire, which changes no bytes.
                continue;
            }
            let write = self.to_atomic_write(found)?;
            if self.store.backend().write_if(&write).await? {
                return Ok(true);
            }
        }
        let message = format!(
            "the transaction's items were put again during each of {MAX_ATTEMPTS} attempts"
        );
        Err(Error::new(ErrorKind::Busy, message))
    }

    async fn read_items(&self) -> Result<Found> {
        let tested: BTreeSet<_> = self.conditions.iter().map(|(key, _)| key).collect();
        let mut keys = tested.clone();
        keys.extend(self.changes.keys());
        if keys.len() > MAX_ITEMS {
            let count = keys.len();
            let message = format!("a transaction covers {count} items; the limit is {MAX_ITEMS}");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        let reads = keys
            .into_iter()
            .map(|key| self.read_item(key, tested.contains(key)));
        let found = try_join_all(reads.collect::<Vec<_>>()).await?;
        Ok(found.into_iter().flatten().collect())
    }

    async fn read_item(&self, key: &[u8], is_tested: bool) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        match self.store.backend().get(key).await {
            Ok(bytes) => Ok(bytes.map(|bytes| (key.to_vec(), bytes))),
            // A damaged item can be replaced or deleted, but no condition can be tested on it.
            Err(error) if error.kind() == ErrorKind::Damaged && !is_tested => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn conditions_hold(&self, found: &Found) -> Result<bool> {
        let now = self.store.now();
        for (key, condition) in &self.conditions {
            let holds = match (condition, live_item(found, key, now)?) {
                (Condition::Absent, item) => item.is_none(),
                (_, None) => false,
                (Condition::Version(version), Some(item)) => item.version() == *version,
                (Condition::Value(value), Some(item)) => item.stored.value.canonical() == *value,
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Embeds the values that have no vector yet. Returns whether any of them was given one.
    async fn embed_values(&mut self) -> Result<bool> {
        let mut has_embedded = false;
        for put in self.changes.values_mut().flatten() {
            if put.vector.is_none() {
                let vector = self.store.vector_of(&put.value).await?;
                has_embedded |= !vector.is_empty();
                put.vector = Some(vector);
            }
        }
        Ok(has_embedded)
    }

    fn to_atomic_write(&self, found: Found) -> Result<AtomicWrite> {
        let now = self.store.now();
        let mut write = AtomicWrite::new();
        let mut size = 0;
        for (key, change) in &self.changes {
            let Some(put) = change else {
                write.remove(key);
                continue;
            };
            let existing = live_item(&found, key, now).unwrap_or(None);
            let stored = put.to_stored(existing.as_ref(), now);
            let bytes = stored.encode()?;
            size += bytes.len();
            write.put(key, bytes, stored.expires.map(SystemTime::from));
        }
        if size > MAX_RECORD {
            let limit = MAX_RECORD >> 20;
            let message = format!("a transaction writes {size} bytes; the limit is {limit} MiB");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        for (key, _) in &self.conditions {
            write.expect(key, found.get(key).cloned());
        }
        Ok(write)
    }
}

impl<'a> IntoFuture for Transaction<'a> {
    type Output = Result<bool>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl Put {
    fn new<T: Serialize + ?Sized>(value: &T, lifetime: Option<Duration>) -> Result<Self> {
        Ok(Self {
            value: Value::encode(value)?,
            lifetime,
            vector: None,
        })
    }

    /// Dates the value. It is dated after the item that it replaces even if the clock has not
    /// moved, so that its version is a new one.
    fn to_stored(&self, existing: Option<&Item>, now: Time) -> Stored {
        let existing = existing.map(|item| &item.stored);
        let just_after = existing.map(|stored| stored.updated.after(Duration::from_micros(1)));
        Stored {
            value: self.value.clone(),
            vector: self.vector.clone().unwrap_or_default(),
            created: existing.map_or(now, |stored| stored.created),
            updated: just_after.map_or(now, |time| time.max(now)),
            expires: self.lifetime.map(|lifetime| now.after(lifetime)),
        }
    }
}

/// Decodes the item that was found under `key`, unless it has expired.
fn live_item(found: &Found, key: &[u8], now: Time) -> Result<Option<Item>> {
    let Some(bytes) = found.get(key) else {
        return Ok(None);
    };
    let item = Item::decode(key, bytes)?;
    Ok((!item.is_expired(now)).then_some(item))
}
