//! One owner's records of one kind, such as their assistants, in the server's part of the store.

use std::marker::PhantomData;

use axum::http::StatusCode;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stepgraph::Store;
use stepgraph::store::{Item, Transaction, Version};

use crate::app::NAMESPACE;
use crate::error::{ApiError, ApiResult};
use crate::owner::Owner;

const RECORDS: &[&str] = &["records"];
const COUNT: &str = "count";
const MAX_ID: usize = 128;

/// Records by id, with their number, which a quota limits.
///
/// Every change is one transaction on condition of what was read, so replicas need no lock, and the
/// number is always that of the records. Each change takes a function that adds the caller's own
/// writes to the transaction; they go in namespaces of [`store`](Self::store) other than `records`.
pub(crate) struct Records<T> {
    pub store: Store,
    kind: &'static str,
    record: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Records<T> {
    /// `kind` is a plural, such as `assistants`.
    pub(crate) fn new(whole: &Store, kind: &'static str, owner: &Owner) -> ApiResult<Self> {
        // No name has a slash, so this is a label of their own for an owner without a name too.
        let label = format!("/{}", owner.0.as_deref().unwrap_or_default());
        let store = whole.within(&[NAMESPACE, kind, &label])?.without_embedder();
        Ok(Self {
            store,
            kind,
            record: PhantomData,
        })
    }

    pub(crate) async fn get(&self, id: &str) -> ApiResult<Option<(T, Version)>> {
        if check_id(id).is_err() {
            return Ok(None);
        }
        match self.store.item(RECORDS, id).await? {
            Some(item) => Ok(Some((item.value()?, item.version()))),
            None => Ok(None),
        }
    }

    /// The records that pass `test`, in the order of their ids.
    pub(crate) async fn matching(
        &self,
        test: impl Fn(&T) -> bool + Send + Sync,
    ) -> ApiResult<Vec<T>> {
        // A record that cannot be read is kept, so that its error is reported.
        let passes = |json: &_| T::deserialize(json).map_or(true, |record| test(&record));
        let items = self.store.search(RECORDS).filter(passes).await?;
        Ok(items.iter().map(Item::value).collect::<Result<_, _>>()?)
    }

    /// Adds a record, unless the id is taken. Returns whether it did.
    pub(crate) async fn insert(
        &self,
        id: &str,
        record: &T,
        quota: usize,
        also: impl Fn(Transaction<'_>) -> Transaction<'_>,
    ) -> ApiResult<bool> {
        check_id(id)?;
        while self.get(id).await?.is_none() {
            let (count, transaction) = self.read_count().await?;
            if count >= quota {
                let message = format!("an owner may have at most {quota} {}", self.kind);
                return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, message));
            }
            let transaction = transaction
                .if_absent(RECORDS, id)
                .put(RECORDS, id, record)
                .put(&[], COUNT, &(count + 1));
            if also(transaction).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Replaces a record if it still has this version. Returns whether it did.
    pub(crate) async fn replace(
        &self,
        id: &str,
        version: Version,
        record: &T,
        also: impl Fn(Transaction<'_>) -> Transaction<'_>,
    ) -> ApiResult<bool> {
        let transaction = self.store.transaction().if_version(RECORDS, id, version);
        Ok(also(transaction.put(RECORDS, id, record)).await?)
    }

    /// Removes a record. Returns whether it existed.
    pub(crate) async fn remove(
        &self,
        id: &str,
        also: impl for<'a> Fn(Transaction<'a>, &T) -> Transaction<'a>,
    ) -> ApiResult<bool> {
        while let Some((record, version)) = self.get(id).await? {
            let (count, transaction) = self.read_count().await?;
            let transaction = transaction
                .if_version(RECORDS, id, version)
                .delete(RECORDS, id)
                .put(&[], COUNT, &count.saturating_sub(1));
            if also(transaction, &record).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The number of records, and a transaction on condition that it stays so.
    async fn read_count(&self) -> ApiResult<(usize, Transaction<'_>)> {
        let transaction = self.store.transaction();
        Ok(match self.store.get::<usize>(&[], COUNT).await? {
            Some(count) => (count, transaction.if_value(&[], COUNT, &count)),
            None => (0, transaction.if_absent(&[], COUNT)),
        })
    }
}

/// An id is one segment of a path, and a label in the store.
fn check_id(id: &str) -> ApiResult<()> {
    let is_dots = matches!(id, "." | "..");
    if id.is_empty() || id.len() > MAX_ID || id.contains(char::is_control) || is_dots {
        return Err(ApiError::invalid(format_args!(
            "an id has 1 to {MAX_ID} bytes and no control characters, and is not `.` or `..`"
        )));
    }
    Ok(())
}
