//! Listing, filtering and ranking the store's items.

use std::cmp::Ordering;
use std::ops::{Bound, RangeBounds};

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use super::{Item, Store};
use crate::error::Result;

/// A search of the [`Store`]. Await it for the items, by namespace and key or else by similarity.
///
/// It reads every item below its prefix, so keep namespaces narrow.
#[must_use = "a search does nothing until it is awaited"]
pub struct Search<'a> {
    store: &'a Store,
    prefix: Result<Vec<u8>>,
    filters: Vec<Filter<'a>>,
    query: Option<String>,
    offset: usize,
    limit: usize,
}

debug_by_name!(Search<'a>, ['a]);

type Filter<'a> = Box<dyn Fn(&Json) -> bool + Send + Sync + 'a>;

impl<'a> Search<'a> {
    pub(super) fn new(store: &'a Store, prefix: Result<Vec<u8>>) -> Self {
        Self {
            store,
            prefix,
            filters: Vec::new(),
            query: None,
            offset: 0,
            limit: usize::MAX,
        }
    }

    /// Only items whose `field` equals `value`. A dot reaches into an object: `address.city`.
    pub fn equals(self, field: &str, value: impl Into<Json>) -> Self {
        let value = value.into();
        self.field(field, move |found| {
            compare(found, &value).is_some_and(Ordering::is_eq)
        })
    }

    /// Only items whose `field` is a number or string within `range`.
    pub fn in_range<T: Into<Json> + Clone>(self, field: &str, range: impl RangeBounds<T>) -> Self {
        let [start, end] =
            [range.start_bound(), range.end_bound()].map(|bound| bound.cloned().map(Into::into));
        let clears = |found: &Json, bound: &Bound<Json>, side| match bound {
            Bound::Included(edge) => {
                compare(found, edge).is_some_and(|order| order == side || order.is_eq())
            }
            Bound::Excluded(edge) => compare(found, edge) == Some(side),
            Bound::Unbounded => true,
        };
        self.field(field, move |found| {
            clears(found, &start, Ordering::Greater) && clears(found, &end, Ordering::Less)
        })
    }

    /// Only items whose value passes `test`.
    pub fn filter(mut self, test: impl Fn(&Json) -> bool + Send + Sync + 'a) -> Self {
        self.filters.push(Box::new(test));
        self
    }

    /// Ranks by similarity to `text`. Items that this embedder has not seen come last, with no score.
    pub fn similar_to(self, text: impl Into<String>) -> Self {
        Self {
            query: Some(text.into()),
            ..self
        }
    }

    /// Skips this many matches.
    pub fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Returns at most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    fn field(self, field: &str, test: impl Fn(&Json) -> bool + Send + Sync + 'a) -> Self {
        let field = field.to_owned();
        self.filter(move |json| {
            field
                .split('.')
                .try_fold(json, |json, name| json.get(name))
                .is_some_and(&test)
        })
    }

    async fn run(self) -> Result<Vec<Item>> {
        let query = match self.query {
            Some(text) => Some(self.store.embed(text).await?),
            None => None,
        };
        let wanted = self.offset.saturating_add(self.limit);
        let rank = |found: &mut Vec<Item>| {
            found.sort_by(|a, b| {
                b.score
                    .unwrap_or(f32::MIN)
                    .total_cmp(&a.score.unwrap_or(f32::MIN))
            });
            found.truncate(wanted);
        };
        let mut found = Vec::new();
        let visit = |mut item: Item| {
            let json = std::cell::LazyCell::new(|| item.to_json());
            if self.filters.iter().all(|test| test(&json)) {
                drop(json);
                item.score = query
                    .as_ref()
                    .and_then(|query| cosine(query, &item.stored.vector));
                found.push(item);
            }
            // Ranking as we go keeps memory in proportion to the answer.
            if found.len() > wanted.saturating_mul(2) {
                rank(&mut found);
            }
            query.is_some() || found.len() < wanted
        };
        self.store.each(self.prefix?, visit).await?;
        rank(&mut found);
        Ok(found.into_iter().skip(self.offset).collect())
    }
}

impl<'a> IntoFuture for Search<'a> {
    type Output = Result<Vec<Item>>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

fn compare(a: &Json, b: &Json) -> Option<Ordering> {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => match (a.as_i128(), b.as_i128()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
        },
        (Json::String(a), Json::String(b)) => Some(a.cmp(b)),
        _ => (a == b).then_some(Ordering::Equal),
    }
}

fn cosine(a: &[f32], b: &[f32]) -> Option<f32> {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f32>();
    Some(dot(a, b) / (dot(a, a) * dot(b, b)).sqrt())
        .filter(|score| a.len() == b.len() && score.is_finite())
}
