//! Sorting, paging and narrowing the results of a search that are all in memory.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::marker::PhantomData;

use axum::Json;
use axum::response::AppendHeaders;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::input::Page;
use crate::error::{ApiError, ApiResult};
use crate::objects::Object;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(super) enum SortOrder {
    Asc,
    #[default]
    Desc,
}

impl SortOrder {
    pub(super) fn apply(self, ascending: Ordering) -> Ordering {
        match self {
            Self::Asc => ascending,
            Self::Desc => ascending.reverse(),
        }
    }
}

/// A `T` with only the fields that were asked for.
#[derive(Serialize)]
#[serde(transparent, bound = "")]
pub(super) struct Selected<T>(Object, #[serde(skip)] PhantomData<fn() -> T>);

impl<T: JsonSchema> JsonSchema for Selected<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Selected{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = T::json_schema(generator);
        schema.remove("required");
        schema
    }
}

/// A page of results, with the offset of the next in `X-Pagination-Next` if there is one.
pub(super) type Listing<T> = (
    AppendHeaders<Option<(&'static str, String)>>,
    Json<Vec<Selected<T>>>,
);

/// Cuts a page out of all results. An empty `select` means all fields.
pub(super) fn listing<T: Serialize + JsonSchema>(
    all: Vec<T>,
    page: Page,
    select: &[String],
) -> ApiResult<Listing<T>> {
    let schema = schemars::schema_for!(T).to_value();
    if let Some(unknown) = select
        .iter()
        .find(|name| schema["properties"].get(name).is_none())
    {
        return Err(ApiError::invalid(format_args!(
            "`select` names `{unknown}`, which is not a field"
        )));
    }
    let (offset, limit) = page.bounds()?;
    let end = offset.saturating_add(limit);
    let next = (end < all.len()).then(|| ("x-pagination-next", end.to_string()));
    let mut results = Vec::new();
    for result in all.into_iter().skip(offset).take(limit) {
        if let Value::Object(mut fields) =
            serde_json::to_value(result).map_err(ApiError::invalid)?
        {
            fields.retain(|name, _| select.is_empty() || select.contains(name));
            results.push(Selected(fields, PhantomData));
        }
    }
    Ok((AppendHeaders(next), Json(results)))
}
