//! Searches the catalog for threads, in the orders and by the conditions that its index lacks too.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use stepgraph::catalog::{self, Activity, Matches, Search, json_contains};

use super::input::SortOrder;
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, ThreadStatus};
use crate::owner::{Owner, ThreadId};
use crate::threads::{FoundThread, activity_of, show, status_of};

const MAX_IDS: usize = 1000;

/// In the order of the statuses' names.
const ACTIVITIES: [Activity; 4] = [
    Activity::Busy,
    Activity::Failed,
    Activity::Idle,
    Activity::Paused,
];

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ThreadSortBy")]
pub(super) enum SortBy {
    ThreadId,
    Status,
    #[default]
    CreatedAt,
    UpdatedAt,
    /// The same as `updated_at`.
    StateUpdatedAt,
}

/// Finds those of one owner's threads that meet a client's conditions.
pub(super) struct Finder<'a> {
    app: &'a App,
    owner: Owner,
    /// All conditions but `values`, which the catalog cannot check.
    search: Search,
    values: Option<Value>,
    status: Option<ThreadStatus>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(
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

    pub(super) fn children_of(app: &'a App, parent: &ThreadId) -> Self {
        let owner = parent.owner.clone();
        let mut finder = Self::new(app, owner, Object::new(), Object::new(), None);
        finder.search = finder.search.parent(parent.key());
        finder
    }

    pub(super) async fn count(&self) -> ApiResult<usize> {
        self.skip(&mut self.matches(), usize::MAX).await
    }

    pub(super) async fn sorted_page(
        mut self,
        sort_by: SortBy,
        order: SortOrder,
        offset: usize,
        limit: usize,
    ) -> ApiResult<Vec<FoundThread>> {
        if order == SortOrder::Asc {
            self.search = self.search.ascending();
        }
        match sort_by {
            SortBy::ThreadId => self.page_by_id(order, offset, limit).await,
            SortBy::Status => self.page_by_status(order, offset, limit).await,
            SortBy::CreatedAt => self.page(offset, limit).await,
            SortBy::UpdatedAt | SortBy::StateUpdatedAt => {
                self.search = self.search.sort_by(catalog::SortBy::Updated);
                self.page(offset, limit).await
            }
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
        let page = ids.split_off(offset.min(ids.len()));
        self.among(page, SortBy::ThreadId, order).await
    }

    /// Returns all matches that have one of these ids.
    pub(super) async fn among(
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
