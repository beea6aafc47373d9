//! The store.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stepgraph::Store;

use super::input::{Body, Caller, Page, Params, Shared};
use super::openapi::Api;
use crate::app::App;
use crate::app::NAMESPACE;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Item, Object};

pub(super) fn routes(api: &mut Api) {
    api.put("/store/items", "Set an item", put);
    api.get("/store/items", "One item, or null", get);
    api.delete("/store/items", "Remove an item", delete);
    api.post("/store/items/search", "Find items", search);
    api.post("/store/namespaces", "List namespaces", namespaces);
}

/// Where nodes cache their results. A client that could write there would choose what they return.
const NODE_CACHE: &str = "stepgraph-cache";

fn is_ours(namespace: &[impl AsRef<str>]) -> bool {
    namespace
        .first()
        .is_some_and(|label| [NAMESPACE, NODE_CACHE].contains(&label.as_ref()))
}

/// The caller's store, and the namespace in the form that it takes.
fn place<'a>(
    app: &App,
    caller: &Caller,
    namespace: &'a [String],
) -> ApiResult<(Store, Vec<&'a str>)> {
    if is_ours(namespace) || namespace.iter().any(|label| label.contains('.')) {
        return Err(ApiError::invalid(format_args!(
            "a label has no dot, and the first is not `{NAMESPACE}` or `{NODE_CACHE}`"
        )));
    }
    Ok((
        caller.owner.store(&app.store)?,
        namespace.iter().map(String::as_str).collect(),
    ))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "ItemPut")]
pub(super) struct Put {
    namespace: Vec<String>,
    key: String,
    value: Value,
    /// Minutes until it expires.
    ttl: Option<f64>,
}

pub(super) async fn put(
    State(app): Shared,
    caller: Caller,
    Body(put): Body<Put>,
) -> ApiResult<StatusCode> {
    let (store, namespace) = place(&app, &caller, &put.namespace)?;
    match put
        .ttl
        .map(|minutes| std::time::Duration::try_from_secs_f64(60.0 * minutes))
    {
        Some(lifetime) => {
            store
                .put_for(
                    &namespace,
                    &put.key,
                    &put.value,
                    lifetime.map_err(ApiError::invalid)?,
                )
                .await?
        }
        None => store.put(&namespace, &put.key, &put.value).await?,
    }
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Address {
    /// The labels, joined by dots.
    #[serde(default)]
    namespace: String,
    key: String,
}

pub(super) async fn get(
    State(app): Shared,
    caller: Caller,
    Params(address): Params<Address>,
) -> ApiResult<Json<Option<Item>>> {
    let labels: Vec<_> = address
        .namespace
        .split_terminator('.')
        .map(String::from)
        .collect();
    let (store, namespace) = place(&app, &caller, &labels)?;
    Ok(Json(
        store.item(&namespace, &address.key).await?.map(Item::from),
    ))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "ItemKey")]
pub(super) struct Key {
    namespace: Vec<String>,
    key: String,
}

pub(super) async fn delete(
    State(app): Shared,
    caller: Caller,
    Body(key): Body<Key>,
) -> ApiResult<StatusCode> {
    let (store, namespace) = place(&app, &caller, &key.namespace)?;
    store.delete(&namespace, &key.key).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "ItemSearch")]
pub(super) struct Search {
    namespace_prefix: Vec<String>,
    /// By field: a value, or an object of `$eq`, `$ne`, `$gt`, `$gte`, `$lt` and `$lte`.
    filter: Object,
    /// Ranks by similarity, if the store has an embedder.
    query: Option<String>,
    #[serde(flatten)]
    page: Page,
}

fn narrow<'a>(
    search: stepgraph::store::Search<'a>,
    field: &str,
    wanted: &Value,
) -> ApiResult<stepgraph::store::Search<'a>> {
    use std::ops::Bound::{Excluded, Unbounded};
    let Some(tests) = wanted
        .as_object()
        .filter(|tests| tests.keys().any(|key| key.starts_with('$')))
    else {
        return Ok(search.equals(field, wanted.clone()));
    };
    tests
        .clone()
        .into_iter()
        .try_fold(search, |search, (test, value)| {
            Ok(match test.as_str() {
                "$eq" => search.equals(field, value),
                "$ne" => {
                    let pointer = format!("/{}", field.replace('.', "/"));
                    search.filter(move |item| item.pointer(&pointer) != Some(&value))
                }
                "$gt" => search.in_range(field, (Excluded(value), Unbounded)),
                "$gte" => search.in_range(field, value..),
                "$lt" => search.in_range(field, ..value),
                "$lte" => search.in_range(field, ..=value),
                _ => return Err(ApiError::invalid(format_args!("`{test}` is not a filter"))),
            })
        })
}

pub(super) async fn search(
    State(app): Shared,
    caller: Caller,
    Body(wanted): Body<Search>,
) -> ApiResult<Json<Value>> {
    let ((store, prefix), (offset, limit)) = (
        place(&app, &caller, &wanted.namespace_prefix)?,
        wanted.page.bounds()?,
    );
    let search = wanted
        .filter
        .iter()
        .try_fold(store.search(&prefix), |search, (field, test)| {
            narrow(search, field, test)
        })?;
    let search = wanted
        .query
        .filter(|query| !query.is_empty())
        .into_iter()
        .fold(search, |search, query| search.similar_to(query));
    // Only a search of everything on a server without keys can meet the server's own items.
    let found = if prefix.is_empty() && caller.owner.0.is_none() {
        wanted.page.of(search
            .await?
            .into_iter()
            .filter(|item| !is_ours(item.namespace())))?
    } else {
        search.offset(offset).limit(limit).await?
    };
    Ok(Json(
        json!({ "items": found.into_iter().map(Item::from).collect::<Vec<_>>() }),
    ))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Namespaces {
    /// `*` stands for any label, here and in the suffix.
    prefix: Vec<String>,
    suffix: Vec<String>,
    max_depth: Option<usize>,
    #[serde(flatten)]
    page: Page,
}

pub(super) async fn namespaces(
    State(app): Shared,
    caller: Caller,
    Body(wanted): Body<Namespaces>,
) -> ApiResult<Json<Value>> {
    let (store, prefix) = place(&app, &caller, &wanted.prefix)?;
    let literal: Vec<_> = prefix
        .into_iter()
        .take_while(|label| *label != "*")
        .collect();
    let fits = |pattern: &[String], labels: Option<&[String]>| {
        labels.is_some_and(|labels| {
            pattern
                .iter()
                .zip(labels)
                .all(|(wanted, label)| wanted == "*" || wanted == label)
        })
    };
    let mut found = store.namespaces(&literal, None).await?;
    found.retain(|labels| {
        let end = labels
            .len()
            .checked_sub(wanted.suffix.len())
            .map(|start| &labels[start..]);
        !is_ours(labels)
            && fits(&wanted.prefix, labels.get(..wanted.prefix.len()))
            && fits(&wanted.suffix, end)
    });
    found
        .iter_mut()
        .for_each(|labels| labels.truncate(wanted.max_depth.unwrap_or(usize::MAX)));
    found.dedup();
    Ok(Json(json!({ "namespaces": wanted.page.of(found)? })))
}
