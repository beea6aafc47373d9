//! Sorting, paging and narrowing the results of a search that are all in memory.

use axum::Json;
use axum::response::AppendHeaders;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::input::{Page, SortOrder};
use super::select::{Partial, Selection};
use crate::error::ApiResult;

/// A search for what passes the filter `F`, sorted by the field that `K` names.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "{F}Search", description = "")]
pub(super) struct ListRequest<F, K: Default> {
    #[serde(flatten)]
    pub filter: F,
    #[serde(default)]
    sort_by: K,
    #[serde(default)]
    sort_order: SortOrder,
    /// The fields to return; all by default.
    #[serde(default)]
    select: Vec<String>,
    #[serde(flatten)]
    page: Page,
}

/// A page of results, with the offset of the next in `X-Pagination-Next` if there is one.
pub(super) type Listing<T> = (
    AppendHeaders<Option<(&'static str, String)>>,
    Json<Vec<Partial<T>>>,
);

impl<F, K: Copy + Default> ListRequest<F, K> {
    /// Cuts the page out of all that passed the filter. `key` reads the field to sort by.
    pub(super) fn page_of<T: Serialize + JsonSchema>(
        self,
        mut all: Vec<T>,
        key: fn(K, &T) -> Option<&String>,
    ) -> ApiResult<Listing<T>> {
        let selection = Selection::of::<T>(self.select)?;
        all.sort_by(|a, b| {
            let ascending = key(self.sort_by, a).cmp(&key(self.sort_by, b));
            match self.sort_order {
                SortOrder::Asc => ascending,
                SortOrder::Desc => ascending.reverse(),
            }
        });
        let (offset, limit) = self.page.bounds()?;
        let end = offset.saturating_add(limit);
        let next = (end < all.len()).then(|| ("x-pagination-next", end.to_string()));
        let page = self.page.of(all)?.into_iter();
        let page = page.map(|result| selection.apply(Partial::new(result)));
        Ok((AppendHeaders(next), Json(page.collect())))
    }
}
