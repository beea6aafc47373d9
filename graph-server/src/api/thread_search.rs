//! Finding and counting threads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use stepgraph::catalog::{self, Activity, Matches, Search, json_contains};

use super::input::{Body, Caller, Page, Params, Shared, SortOrder};
use super::json_list::json_list;
use super::openapi::{Api, JsonStream};
use super::select::{Extraction, Partial, Selection};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, Thread, ThreadStatus};
use crate::owner::Owner;
use crate::threads::{FoundThread, activity_of, outline, require, show, status_of};

const MAX_IDS: usize = 1000;

/// How many threads of a page have their states in memory at once.
const LOADED_AT_ONCE: usize = 4;

/// In the order of the statuses' names.
const ACTIVITIES: [Activity; 4] = [
    Activity::Busy,
    Activity::Failed,
    Activity::Idle,
    Activity::Paused,
];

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

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ThreadSortBy")]
enum SortBy {
    ThreadId,
    Status,
    #[default]
    CreatedAt,
    UpdatedAt,
    /// The same as `updated_at`.
    StateUpdatedAt,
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
    let mut finder = Finder::new(&app, caller.owner, body.metadata, body.values, body.status);
    if body.sort_order == SortOrder::Asc {
        finder.search = finder.search.ascending();
    }
    let threads = match (body.ids, body.sort_by) {
        (Some(ids), sort_by) => page.of(finder.among(ids, sort_by, body.sort_order).await?)?,
        (None, SortBy::ThreadId) => finder.page_by_id(body.sort_order, offset, limit).await?,
        (None, SortBy::Status) => {
            finder
                .page_by_status(body.sort_order, offset, limit)
                .await?
        }
        (None, SortBy::CreatedAt) => finder.page(offset, limit).await?,
        (None, SortBy::UpdatedAt | SortBy::StateUpdatedAt) => {
            finder.search = finder.search.sort_by(catalog::SortBy::Updated);
            finder.page(offset, limit).await?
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
    finder
        .skip(&mut finder.matches(), usize::MAX)
        .await
        .map(Json)
}

async fn children(
    State(app): Shared,
    caller: Caller,
    Params(page): Params<Page>,
) -> ApiResult<JsonStream<Vec<Partial<Thread>>>> {
    let (offset, limit) = page.bounds()?;
    let parent = caller.thread()?;
    require(&app, &parent).await?;
    let mut finder = Finder::new(&app, caller.owner, Object::new(), Object::new(), None);
    finder.search = finder.search.parent(parent.key()).ascending();
    let threads = finder.page(offset, limit).await?;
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
    let reduce = move |thread: ApiResult<Thread>| {
        let whole = Partial::new(thread?);
        let extracted = extraction.apply(&whole.fields);
        let mut selected = selection.apply(whole);
        if !extraction.is_empty() {
            selected.fields.insert("extracted".into(), extracted);
        }
        Ok(selected)
    };
    json_list(
        stream::iter(threads)
            .map(read)
            .buffered(LOADED_AT_ONCE)
            .map(reduce),
    )
    .await
}

/// Finds those of one owner's threads that meet a client's conditions.
struct Finder<'a> {
    app: &'a App,
    owner: Owner,
    /// All conditions but `values`, which the catalog cannot check.
    search: Search,
    values: Option<Value>,
    status: Option<ThreadStatus>,
}

impl<'a> Finder<'a> {
    fn new(
        app: &'a App,
        owner: Owner,
        metadata: Object,
        values: Object,
        status: Option<ThreadStatus>,
    ) -> Self {
        let mut search = Search::new();
        // The threads of graphs that are not served belong to other programs.
        let mut graphs: Vec<_> = app.graphs.keys().map(String::as_str).chain([""]).collect();
        for (key, value) in metadata {
            let served = value.as_str().filter(|name| app.graphs.contains_key(*name));
            match (key.as_str(), served) {
                ("graph_id" | "assistant_id", Some(name)) => graphs.retain(|graph| *graph == name),
                _ => search = search.metadata(key, value),
            }
        }
        if let Some(name) = &owner.0 {
            search = search.group(name);
        }
        if let Some(status) = status {
            search = search.activity(activity_of(status));
        }
        Self {
            app,
            owner,
            search: search.graphs(graphs),
            values: (!values.is_empty()).then(|| values.into()),
            status,
        }
    }

    fn matches(&self) -> Matches {
        self.app.catalog.search(self.search.clone())
    }

    async fn has_values(&self, thread: &FoundThread) -> ApiResult<bool> {
        let Some(wanted) = &self.values else {
            return Ok(true);
        };
        Ok(json_contains(&show(self.app, thread).await?.values, wanted))
    }

    async fn next(&self, matches: &mut Matches) -> ApiResult<Option<FoundThread>> {
        while let Some(info) = matches.next().await? {
            if let Some(thread) = FoundThread::of(&self.owner, info)
                && self.has_values(&thread).await?
            {
                return Ok(Some(thread));
            }
        }
        Ok(None)
    }

    /// Passes over up to `count` threads, and returns how many there were.
    async fn skip(&self, matches: &mut Matches, count: usize) -> ApiResult<usize> {
        if self.values.is_none() {
            return Ok(matches.skip(count).await?);
        }
        let mut skipped = 0;
        while skipped < count && self.next(matches).await?.is_some() {
            skipped += 1;
        }
        Ok(skipped)
    }

    async fn fill(
        &self,
        page: &mut Vec<FoundThread>,
        matches: &mut Matches,
        limit: usize,
    ) -> ApiResult<()> {
        while page.len() < limit
            && let Some(thread) = self.next(matches).await?
        {
            page.push(thread);
        }
        Ok(())
    }

    async fn page(&self, offset: usize, limit: usize) -> ApiResult<Vec<FoundThread>> {
        let mut matches = self.matches();
        let mut page = Vec::new();
        self.skip(&mut matches, offset).await?;
        self.fill(&mut page, &mut matches, limit).await?;
        Ok(page)
    }

    /// Searches for one status after another.
    async fn page_by_status(
        &self,
        order: SortOrder,
        mut offset: usize,
        limit: usize,
    ) -> ApiResult<Vec<FoundThread>> {
        let mut activities = ACTIVITIES.to_vec();
        activities.retain(|each| self.status.is_none_or(|status| status == status_of(*each)));
        if order == SortOrder::Desc {
            activities.reverse();
        }
        let mut page = Vec::new();
        for activity in activities {
            let mut matches = self
                .app
                .catalog
                .search(self.search.clone().activity(activity));
            offset -= self.skip(&mut matches, offset).await?;
            self.fill(&mut page, &mut matches, limit).await?;
        }
        Ok(page)
    }

    /// No index has this order, so it reads all matches, and keeps the ids up to the page's end.
    async fn page_by_id(
        &self,
        order: SortOrder,
        offset: usize,
        limit: usize,
    ) -> ApiResult<Vec<FoundThread>> {
        let mut matches = self.matches();
        let mut first = BTreeSet::new();
        while let Some(thread) = self.next(&mut matches).await? {
            first.insert(thread.id.id);
            if first.len() > offset.saturating_add(limit) {
                match order {
                    SortOrder::Asc => first.pop_last(),
                    SortOrder::Desc => first.pop_first(),
                };
            }
        }
        let mut ids = Vec::from_iter(first);
        if order == SortOrder::Desc {
            ids.reverse();
        }
        self.among(
            ids.split_off(offset.min(ids.len())),
            SortBy::ThreadId,
            order,
        )
        .await
    }

    /// Returns all matches that have one of these ids.
    async fn among(
        &self,
        mut ids: Vec<String>,
        sort_by: SortBy,
        order: SortOrder,
    ) -> ApiResult<Vec<FoundThread>> {
        if ids.len() > MAX_IDS {
            return Err(ApiError::invalid(format_args!(
                "`ids` has at most {MAX_IDS} ids"
            )));
        }
        ids.sort();
        ids.dedup();
        let mut threads = Vec::new();
        for id in ids.iter().filter_map(|id| self.owner.thread(id).ok()) {
            let info = self.app.catalog.get(&id.key()).await?;
            if let Some(info) = info.filter(|info| self.search.matches(info)) {
                let thread = FoundThread { id, info };
                if self.has_values(&thread).await? {
                    threads.push(thread);
                }
            }
        }
        match sort_by {
            SortBy::ThreadId => {}
            SortBy::Status => threads.sort_by_key(|thread| status_of(thread.info.activity())),
            SortBy::CreatedAt => threads.sort_by_key(|thread| thread.info.created_at()),
            SortBy::UpdatedAt | SortBy::StateUpdatedAt => {
                threads.sort_by_key(|thread| thread.info.updated_at())
            }
        }
        if order == SortOrder::Desc {
            threads.reverse();
        }
        Ok(threads)
    }
}
