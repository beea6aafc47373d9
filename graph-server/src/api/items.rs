//! The routes of the store.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepgraph::Store;

use super::input::{Body, Caller, Flag, MAX_TTL_MINUTES, Page, Params, Shared};
use super::item_filter::Filter;
use super::openapi::Api;
use crate::app::{App, NAMESPACE};
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, timestamp};

/// The first labels that clients cannot use. Nodes cache their results under the second, so a client
/// that could write there would choose what they return.
const RESERVED: [&str; 2] = [NAMESPACE, "stepgraph-cache"];

const MAX_INDEXED_FIELDS: usize = 100;

/// How many of a search's items are renewed at once.
const RENEWALS_AT_ONCE: usize = 16;

pub(super) fn routes(api: &mut Api) {
    api.put("/store/items", "Set an item", put);
    api.get("/store/items", "One item, or null", get);
    api.delete("/store/items", "Remove an item", delete);
    api.post("/store/items/search", "Find items", search);
    api.post("/store/namespaces", "List namespaces", namespaces);
}

/// A value in the store.
#[derive(Serialize, JsonSchema)]
struct Item {
    namespace: Vec<String>,
    key: String,
    value: Value,
    created_at: String,
    updated_at: String,
    score: Option<f32>,
}

impl From<stepgraph::store::Item> for Item {
    fn from(item: stepgraph::store::Item) -> Self {
        Self {
            namespace: item.namespace().into(),
            key: item.key().into(),
            value: item.to_json(),
            created_at: timestamp(item.created_at()),
            updated_at: timestamp(item.updated_at()),
            score: item.score(),
        }
    }
}

fn store_of(app: &App, caller: &Caller) -> ApiResult<Store> {
    Ok(caller.owner.store(&app.store)?)
}

fn is_reserved(namespace: &[String]) -> bool {
    namespace
        .first()
        .is_some_and(|label| RESERVED.contains(&label.as_str()))
}

/// Checks a client's namespace, and gives it in the form that the store takes.
fn labels(namespace: &[String]) -> ApiResult<Vec<&str>> {
    if is_reserved(namespace) || namespace.iter().any(|label| label.contains('.')) {
        return Err(ApiError::invalid(format_args!(
            "a label has no dot, and the first is not `{}`",
            RESERVED.join("` or `")
        )));
    }
    Ok(namespace.iter().map(String::as_str).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ItemPut {
    namespace: Vec<String>,
    key: String,
    value: Value,
    /// Minutes until it expires.
    ttl: Option<f64>,
    index: Option<Index>,
}

/// What the store's embedder is given: all of the value's text, none, or that of some fields.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false or a list of fields")]
enum Index {
    All(bool),
    /// Paths such as `title` or `sections[*].text`. `$` is the whole value.
    Fields(Vec<String>),
}

impl Index {
    fn apply(self, store: Store) -> ApiResult<Store> {
        let paths = match self {
            Self::All(true) => return Ok(store),
            Self::All(false) => return Ok(store.without_embedder()),
            Self::Fields(paths) if paths.iter().any(|path| path == "$") => return Ok(store),
            Self::Fields(paths) => paths,
        };
        let mut paths: Vec<_> = paths.iter().map(|path| path.replace("[*]", "")).collect();
        paths.sort();
        paths.dedup();
        if paths.len() > MAX_INDEXED_FIELDS
            || paths.iter().any(|path| path.contains(['[', '{', '*']))
        {
            return Err(ApiError::invalid(format_args!(
                "`index` takes up to {MAX_INDEXED_FIELDS} paths of names, dots and `[*]`"
            )));
        }
        Ok(store.with_embedded_fields(paths))
    }
}

async fn put(
    State(app): Shared,
    caller: Caller,
    Body(item): Body<ItemPut>,
) -> ApiResult<NoContent> {
    let namespace = labels(&item.namespace)?;
    let index = item.index.unwrap_or(Index::All(true));
    let store = index.apply(store_of(&app, &caller)?)?;
    match item.ttl {
        None => store.put(&namespace, &item.key, &item.value).await?,
        Some(minutes @ 0.0..=MAX_TTL_MINUTES) => {
            let lifetime = Duration::from_secs_f64(60.0 * minutes);
            store
                .put_for(&namespace, &item.key, &item.value, lifetime)
                .await?;
        }
        Some(_) => {
            return Err(ApiError::invalid(format_args!(
                "`ttl` is 0 to {MAX_TTL_MINUTES} minutes"
            )));
        }
    }
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
struct ItemQuery {
    /// The labels, joined by dots.
    #[serde(default)]
    namespace: String,
    key: String,
    /// Begins the item's lifetime again.
    #[serde(default)]
    refresh_ttl: Flag,
}

async fn get(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<ItemQuery>,
) -> ApiResult<Json<Option<Item>>> {
    let namespace: Vec<_> = query
        .namespace
        .split_terminator('.')
        .map(String::from)
        .collect();
    let store = store_of(&app, &caller)?;
    let item = store.item(&labels(&namespace)?, &query.key).await?;
    if query.refresh_ttl.0
        && let Some(item) = &item
    {
        store.renew(item).await?;
    }
    Ok(Json(item.map(Item::from)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ItemKey {
    namespace: Vec<String>,
    key: String,
}

async fn delete(
    State(app): Shared,
    caller: Caller,
    Body(item): Body<ItemKey>,
) -> ApiResult<NoContent> {
    let namespace = labels(&item.namespace)?;
    store_of(&app, &caller)?
        .delete(&namespace, &item.key)
        .await?;
    Ok(NoContent)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ItemSearch {
    namespace_prefix: Vec<String>,
    /// By field: a value, a filter of the fields inside it, or operators. These are `$eq`, `$ne`, `$gt`,
    /// `$gte`, `$lt`, `$lte`, `$in`, `$nin`, `$exists`, `$and`, `$or` and `$not`.
    filter: Object,
    /// Ranks by similarity. The store must have an embedder.
    query: String,
    /// Begins the lifetimes of the items that are returned again.
    refresh_ttl: bool,
    #[serde(flatten)]
    page: Page,
}

#[derive(Serialize, JsonSchema)]
struct Items {
    items: Vec<Item>,
}

async fn search(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<ItemSearch>,
) -> ApiResult<Json<Items>> {
    let (offset, limit) = body.page.bounds()?;
    let store = store_of(&app, &caller)?;
    let mut search = store.search(&labels(&body.namespace_prefix)?);
    for label in RESERVED {
        search = search.except(&[label]);
    }
    if !body.filter.is_empty() {
        let filter = Filter::parse(body.filter)?;
        search = search.filter(move |value| filter.passes(Some(value)));
    }
    if !body.query.is_empty() {
        search = search.similar_to(body.query);
    }
    let found = search.offset(offset).limit(limit).await?;
    if body.refresh_ttl {
        let renewals: Vec<_> = found.iter().map(|item| store.renew(item)).collect();
        let renewals = stream::iter(renewals).buffer_unordered(RENEWALS_AT_ONCE);
        renewals.try_collect::<Vec<_>>().await?;
    }
    let items = found.into_iter().map(Item::from).collect();
    Ok(Json(Items { items }))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct NamespaceSearch {
    /// `*` stands for any label, here and in the suffix.
    prefix: Vec<String>,
    suffix: Vec<String>,
    max_depth: Option<usize>,
    #[serde(flatten)]
    page: Page,
}

impl NamespaceSearch {
    fn matches(&self, namespace: &[String]) -> bool {
        let fits = |(pattern, label): (&String, &String)| pattern == "*" || pattern == label;
        namespace.len() >= self.prefix.len().max(self.suffix.len())
            && self.prefix.iter().zip(namespace).all(fits)
            && self
                .suffix
                .iter()
                .rev()
                .zip(namespace.iter().rev())
                .all(fits)
    }
}

#[derive(Serialize, JsonSchema)]
struct Namespaces {
    namespaces: Vec<Vec<String>>,
}

async fn namespaces(
    State(app): Shared,
    caller: Caller,
    Body(search): Body<NamespaceSearch>,
) -> ApiResult<Json<Namespaces>> {
    let (offset, limit) = search.page.bounds()?;
    let prefix = labels(&search.prefix)?.into_iter();
    let literal: Vec<_> = prefix.take_while(|label| *label != "*").collect();
    let mut found = store_of(&app, &caller)?.namespaces(&literal, None).await?;
    found.retain(|namespace| !is_reserved(namespace) && search.matches(namespace));
    if let Some(depth) = search.max_depth {
        for namespace in &mut found {
            namespace.truncate(depth);
        }
        found.dedup();
    }
    let namespaces = found.into_iter().skip(offset).take(limit).collect();
    Ok(Json(Namespaces { namespaces }))
}
