//! Listing, filtering and ranking the store's items.
//!
//! A search reads the items below its prefix in the order of their keys and tests each one. Without
//! ranking it stops as soon as it has enough. With ranking it reads them all, unless `nearest` can
//! answer it from an index.

use std::cmp::Ordering;
use std::ops::{Bound, RangeBounds};

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use super::embedding::cosine_similarity;
use super::handle::Store;
use super::item::Item;
use super::key::namespace_prefix;
use crate::error::Result;

/// A search of the [`Store`], which [`Store::search`] begins.
///
/// Await it to get the items. They are sorted by namespace and key, unless
/// [`similar_to`](Self::similar_to) ranks them. A search may read every item below its prefix, so
/// keep namespaces narrow.
#[must_use = "a search does nothing until it is awaited"]
pub struct Search<'a> {
    store: &'a Store,
    /// The encoded namespace. If it is not valid, the error is kept until the search is awaited.
    prefix: Result<Vec<u8>>,
    /// The tests that an item's value must all pass.
    filters: Vec<Filter<'a>>,
    /// The namespaces to leave out, with all below them.
    excluded: Vec<Vec<String>>,
    /// The text by which to rank the items.
    query_text: Option<String>,
    /// Whether the ranking must not use an index.
    #[cfg_attr(not(feature = "similarity-index"), expect(dead_code))]
    is_exact: bool,
    offset: usize,
    limit: usize,
}

debug_by_name!(Search<'a>, ['a]);

type Filter<'a> = Box<dyn Fn(&Json) -> bool + Send + Sync + 'a>;

impl Store {
    /// Begins a search of the items in `prefix` and in all namespaces below it. Narrow the search,
    /// then await it.
    pub fn search(&self, prefix: &[&str]) -> Search<'_> {
        Search {
            store: self,
            prefix: namespace_prefix(prefix),
            filters: Vec::new(),
            excluded: Vec::new(),
            query_text: None,
            is_exact: false,
            offset: 0,
            limit: usize::MAX,
        }
    }
}

impl<'a> Search<'a> {
    /// Keeps the items whose `field` equals `value`. A dot reaches into an object: `address.city`.
    pub fn equals(self, field: &str, value: impl Into<Json>) -> Self {
        let expected = value.into();
        self.filter_field(field, move |actual| {
            compare(actual, &expected) == Some(Ordering::Equal)
        })
    }

    /// Keeps the items whose `field` is a number or string within `range`.
    pub fn in_range<T: Into<Json> + Clone>(self, field: &str, range: impl RangeBounds<T>) -> Self {
        let start: Bound<Json> = range.start_bound().cloned().map(Into::into);
        let end: Bound<Json> = range.end_bound().cloned().map(Into::into);
        self.filter_field(field, move |actual| {
            meets_start(actual, &start) && meets_end(actual, &end)
        })
    }

    /// Keeps the items for whose value `test` returns `true`.
    pub fn filter(mut self, test: impl Fn(&Json) -> bool + Send + Sync + 'a) -> Self {
        self.filters.push(Box::new(test));
        self
    }

    /// Leaves out the items in `namespace` and below it. The namespace is whole, and not relative to
    /// the search's prefix.
    pub fn except(mut self, namespace: &[&str]) -> Self {
        let labels = namespace.iter().map(ToString::to_string);
        self.excluded.push(labels.collect());
        self
    }

    /// Ranks the items by their similarity to `text`, the most similar first.
    ///
    /// The store must have an embedder. Items that were put without one, or whose vectors have
    /// another length, come last and have no score.
    ///
    /// With the feature `similarity-index`, repeated searches of 2,000 items or more, with a
    /// [`limit`](Self::limit) of up to 1,000, use an index in memory. They read only about as many
    /// items as they return, and now and then miss one of the most similar.
    pub fn similar_to(self, text: impl Into<String>) -> Self {
        Self {
            query_text: Some(text.into()),
            ..self
        }
    }

    /// Ranks by comparing every item, even if the store has an index.
    pub fn exact(self) -> Self {
        Self {
            is_exact: true,
            ..self
        }
    }

    /// Skips the first `offset` matches.
    pub fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Returns at most `limit` items.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Keeps the items that have a field at `path`, and whose field passes `test`.
    fn filter_field(self, path: &str, test: impl Fn(&Json) -> bool + Send + Sync + 'a) -> Self {
        let path = path.to_owned();
        self.filter(move |value| field_at(value, &path).is_some_and(&test))
    }

    fn accepts(&self, item: &Item) -> bool {
        let is_below = |namespace: &Vec<String>| item.namespace().starts_with(namespace);
        if self.excluded.iter().any(is_below) {
            return false;
        }
        // A search without filters need not pay for converting every value to JSON.
        if self.filters.is_empty() {
            return true;
        }
        let value = item.to_json();
        self.filters.iter().all(|filter| filter(&value))
    }

    async fn run(self) -> Result<Vec<Item>> {
        let prefix = self.prefix.clone()?;
        let needed = self.offset.saturating_add(self.limit);
        let mut matches = match &self.query_text {
            Some(text) => {
                let query = self.store.embed(text.clone()).await?;
                self.most_similar(&prefix, &query, needed).await?
            }
            None => self.first_matches(prefix, needed).await?,
        };
        keep_best(&mut matches, needed);
        Ok(matches.into_iter().skip(self.offset).collect())
    }

    async fn first_matches(&self, prefix: Vec<u8>, needed: usize) -> Result<Vec<Item>> {
        let mut matches = Vec::new();
        let visit = |item: Item| {
            if self.accepts(&item) {
                matches.push(item);
            }
            matches.len() < needed
        };
        self.store.visit_items(prefix, visit).await?;
        Ok(matches)
    }

    /// Returns scored matches, among which are the `needed` most similar.
    async fn most_similar(&self, prefix: &[u8], query: &[f32], needed: usize) -> Result<Vec<Item>> {
        #[cfg(feature = "similarity-index")]
        if !self.is_exact {
            let passes = |item: &Item| self.accepts(item);
            let found = super::nearest::search(self.store, prefix, query, needed, &passes).await?;
            if let Some(matches) = found {
                return Ok(matches);
            }
        }

        let mut matches = Vec::new();
        // How many vectors an index of this namespace would hold.
        let mut comparable = 0;
        let visit = |mut item: Item| {
            comparable += usize::from(!query.is_empty() && item.stored.vector.len() == query.len());
            if self.accepts(&item) {
                item.score = cosine_similarity(query, &item.stored.vector);
                matches.push(item);
            }
            // Dropping the worst matches along the way keeps memory in proportion to the answer.
            if matches.len() > needed.saturating_mul(2) {
                keep_best(&mut matches, needed);
            }
            true
        };
        self.store.visit_items(prefix.into(), visit).await?;

        #[cfg(feature = "similarity-index")]
        self.store
            .indexes()
            .report_size(prefix, query.len(), comparable);
        Ok(matches)
    }
}

impl<'a> IntoFuture for Search<'a> {
    type Output = Result<Vec<Item>>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

/// Sorts the items by falling score and keeps the first `count`. The sort is stable, so items with
/// equal scores, or with none, stay in the order of their keys.
fn keep_best(items: &mut Vec<Item>, count: usize) {
    items.sort_by(|a, b| {
        let a_score = a.score.unwrap_or(f32::MIN);
        let b_score = b.score.unwrap_or(f32::MIN);
        b_score.total_cmp(&a_score)
    });
    items.truncate(count);
}

/// Follows a path of field names, such as `address.city`, into `value`.
fn field_at<'a>(value: &'a Json, path: &str) -> Option<&'a Json> {
    let mut field = value;
    for name in path.split('.') {
        field = field.get(name)?;
    }
    Some(field)
}

fn meets_start(value: &Json, start: &Bound<Json>) -> bool {
    match start {
        Bound::Included(start) => compare(value, start).is_some_and(Ordering::is_ge),
        Bound::Excluded(start) => compare(value, start).is_some_and(Ordering::is_gt),
        Bound::Unbounded => true,
    }
}

fn meets_end(value: &Json, end: &Bound<Json>) -> bool {
    match end {
        Bound::Included(end) => compare(value, end).is_some_and(Ordering::is_le),
        Bound::Excluded(end) => compare(value, end).is_some_and(Ordering::is_lt),
        Bound::Unbounded => true,
    }
}

/// Orders two numbers or two strings. Any other two values are either equal or have no order.
fn compare(a: &Json, b: &Json) -> Option<Ordering> {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => match (a.as_i128(), b.as_i128()) {
            // Integers are compared as integers, because `f64` would round large ones.
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
        },
        (Json::String(a), Json::String(b)) => Some(a.cmp(b)),
        _ if a == b => Some(Ordering::Equal),
        _ => None,
    }
}
