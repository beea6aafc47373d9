//! The routes that find and count threads.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;

use super::input::{Body, Caller, Page, Params, Shared, SortOrder};
use super::json_list::json_list;
use super::openapi::{Api, JsonStream};
use super::select::{Extraction, Partial, Selection};
use super::thread_finder::{Finder, SortBy};
use crate::app::App;
use crate::error::ApiResult;
use crate::objects::{Object, Thread, ThreadStatus};
use crate::threads::{FoundThread, outline, require, show};

/// How many threads of a page have their states in memory at once.
const LOADED_AT_ONCE: usize = 4;

pub(super) fn routes(api: &mut Api) {
    api.post("/threads/search", "Find threads", search);
    api.post("/threads/count", "Count threads", count);
    api.get(
        "/threads/{thread_id}/children",
        "The threads that it has started, oldest first",
        children,
    );
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ThreadSearch {
    /// A part of the metadata, at any depth.
    metadata: Object,
    /// A part of the values. The state of each thread that meets the other conditions is read.
    values: Object,
    /// At most 1,000.
    ids: Option<Vec<String>>,
    status: Option<ThreadStatus>,
    sort_by: SortBy,
    sort_order: SortOrder,
    /// 10 by default, and at most 1,000.
    limit: Option<usize>,
    offset: Option<usize>,
    /// The only fields to send.
    select: Vec<String>,
    /// Paths such as `values.messages[-1]`, whose results are sent by name under `extracted`.
    extract: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ThreadCount {
    metadata: Object,
    values: Object,
    status: Option<ThreadStatus>,
}

async fn search(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<ThreadSearch>,
) -> ApiResult<JsonStream<Vec<Partial<Thread>>>> {
    let page = Page {
        limit: body.limit,
        offset: body.offset,
    };
    let (offset, limit) = page.bounds()?;
    let selection = Selection::of::<Thread>(body.select)?;
    let extraction = Extraction::new(body.extract)?;
    let finder = Finder::new(&app, caller.owner, body.metadata, body.values, body.status);
    let threads = match body.ids {
        Some(ids) => page.of(finder.among(ids, body.sort_by, body.sort_order).await?)?,
        None => {
            finder
                .sorted_page(body.sort_by, body.sort_order, offset, limit)
                .await?
        }
    };
    send(app, threads, selection, extraction).await
}

async fn count(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<ThreadCount>,
) -> ApiResult<Json<usize>> {
    let finder = Finder::new(&app, caller.owner, body.metadata, body.values, body.status);
    finder.count().await.map(Json)
}

async fn children(
    State(app): Shared,
    caller: Caller,
    Params(page): Params<Page>,
) -> ApiResult<JsonStream<Vec<Partial<Thread>>>> {
    let (offset, limit) = page.bounds()?;
    let parent = caller.thread()?;
    require(&app, &parent).await?;
    let threads = Finder::children_of(&app, &parent)
        .sorted_page(SortBy::CreatedAt, SortOrder::Asc, offset, limit)
        .await?;
    send(app, threads, Selection::default(), Extraction::default()).await
}

/// Reads each thread's state, if any of it is wanted, only when its turn to be sent has come.
async fn send(
    app: Arc<App>,
    threads: Vec<FoundThread>,
    selection: Selection,
    extraction: Extraction,
) -> ApiResult<JsonStream<Vec<Partial<Thread>>>> {
    let is_wanted = |field| selection.includes(field) || extraction.includes(field);
    let needs_state = is_wanted("values") || is_wanted("interrupts");
    let read = move |thread: FoundThread| {
        let app = app.clone();
        async move {
            if needs_state {
                show(&app, &thread).await
            } else {
                Ok(outline(&thread))
            }
        }
    };
    let narrow = move |thread: ApiResult<Thread>| {
        let whole = Partial::new(thread?);
        let extracted = extraction.apply(&whole.fields);
        let mut selected = selection.apply(whole);
        if !extraction.is_empty() {
            selected.fields.insert("extracted".into(), extracted);
        }
        Ok(selected)
    };
    let threads = stream::iter(threads).map(read).buffered(LOADED_AT_ONCE);
    json_list(threads.map(narrow)).await
}
