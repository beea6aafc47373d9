//! Finding threads through the index.
//!
//! Every match is in the list of each condition, and all lists have the same order. So a search can
//! read on from its position in any of them. It changes to the next condition whenever a list yields
//! few matches, and thus reads about as much as the rarest condition has, without knowing which that is.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::info::ThreadInfo;
use crate::checkpoint::index::{
    Activity, AnyOf, IndexPage, IndexScan, Parts, Position, SortBy, thread_of_log,
};
use crate::checkpoint::{Checkpointer, Query, terms};
use crate::error::Result;

/// How many threads the first scan reads. The number doubles once each condition has had its turn.
const FIRST_SCAN: usize = 16;
const LARGEST_SCAN: usize = 256;

/// How many values of the wanted metadata are looked up in the index. The rest are only checked.
const MAX_METADATA_CONDITIONS: usize = 8;

/// Selects threads in a [`Catalog`](crate::catalog::Catalog). A thread must meet every condition
/// that is set. The default finds all threads, the newest first.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Search {
    metadata: Map<String, Json>,
    parent: Option<String>,
    activity: Option<Activity>,
    group: Option<String>,
    graphs: Option<Vec<String>>,
    sort_by: SortBy,
    is_ascending: bool,
}

impl Search {
    /// Creates a search that finds every thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// Selects the threads whose metadata has, under `key`, a value that contains this one. At any
    /// depth, an object must have the given keys, a list the given items, and all else must be equal.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Selects the children of the thread `id`.
    pub fn parent(mut self, id: impl Into<String>) -> Self {
        self.parent = Some(id.into());
        self
    }

    /// Selects the threads that are doing this.
    pub fn activity(mut self, activity: Activity) -> Self {
        self.activity = Some(activity);
        self
    }

    /// Selects the threads whose ids have `name` before their first slash, such as a tenant's.
    pub fn group(mut self, name: impl Into<String>) -> Self {
        self.group = Some(name.into());
        self
    }

    /// Selects the threads of any of these graphs. The empty name selects those that have none.
    pub fn graphs(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.graphs = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Sorts by this time.
    pub fn sort_by(mut self, time: SortBy) -> Self {
        self.sort_by = time;
        self
    }

    /// Returns the oldest threads first.
    pub fn ascending(mut self) -> Self {
        self.is_ascending = true;
        self
    }

    /// Returns whether `thread` meets every condition.
    pub fn matches(&self, thread: &ThreadInfo) -> bool {
        let parent = thread.summary().and_then(|summary| summary.parent());
        let group = thread.id().split_once('/').map(|(group, _)| group);
        let graph = thread.graph().unwrap_or_default();
        let has_graph = |names: &Vec<String>| names.iter().any(|name| name == graph);
        (self.parent.is_none() || self.parent.as_deref() == parent)
            && (self.group.is_none() || self.group.as_deref() == group)
            && self
                .activity
                .is_none_or(|wanted| wanted == thread.activity())
            && self.graphs.as_ref().is_none_or(has_graph)
            && (self.metadata.is_empty() || has_fields(&thread.metadata(), &self.metadata))
    }

    /// Returns at least one condition, those that are likely to be rare first.
    fn conditions(&self) -> Vec<AnyOf> {
        let mut conditions = Vec::new();
        for term in terms::of_leaves(&self.metadata, MAX_METADATA_CONDITIONS) {
            let terms = vec![term, terms::more_metadata()];
            let secret = terms.clone();
            conditions.push(AnyOf { terms, secret });
        }
        let single = [
            self.parent.as_deref().map(terms::parent),
            self.activity.map(Activity::term),
            self.group.as_deref().map(terms::group),
        ];
        conditions.extend(single.into_iter().flatten().map(|term| any_of([term])));
        if let Some(names) = &self.graphs {
            conditions.push(any_of(names.iter().map(|name| terms::graph(name))));
        }
        if conditions.iter().all(|any| !any.secret.is_empty()) {
            conditions.push(any_of(Activity::ALL.map(Activity::term)));
        }
        conditions
    }
}

fn any_of(terms: impl IntoIterator<Item = terms::Term>) -> AnyOf {
    AnyOf {
        terms: terms.into_iter().collect(),
        secret: Vec::new(),
    }
}

/// Returns whether `wanted` is part of `value`. An object is if each of its fields is part of the
/// field of that name, a list if each of its items is part of some item, and anything else if it is
/// equal.
///
/// ```
/// # use serde_json::json; use stepgraph::catalog::json_contains;
/// let user = json!({ "name": "ada", "roles": ["admin", "author"] });
/// assert!(json_contains(&user, &json!({ "roles": ["author"] })));
/// ```
#[doc(hidden)]
pub fn json_contains(value: &Json, wanted: &Json) -> bool {
    match (value, wanted) {
        (Json::Object(fields), Json::Object(wanted)) => has_fields(fields, wanted),
        (Json::Array(items), Json::Array(wanted)) => wanted
            .iter()
            .all(|wanted| items.iter().any(|item| json_contains(item, wanted))),
        _ => value == wanted,
    }
}

fn has_fields(fields: &Map<String, Json>, wanted: &Map<String, Json>) -> bool {
    wanted.iter().all(|(key, wanted)| {
        let field = fields.get(key);
        field.is_some_and(|field| json_contains(field, wanted))
    })
}

/// The threads that a [`Search`] finds, which are read as they are asked for.
///
/// It is no snapshot: a thread that is updated meanwhile may move, and be missed or found twice.
#[must_use = "nothing is read until a thread is asked for"]
pub struct Matches {
    checkpointer: Arc<dyn Checkpointer>,
    search: Search,
    /// The next scan, or `None` once the index has no more.
    scan: Option<IndexScan>,
    scans_made: usize,
    /// What the index has found. Its terms can only suggest that a thread's metadata matches.
    candidates: VecDeque<Position>,
}

debug_by_name!(Matches);

impl Matches {
    pub(super) fn new(
        checkpointer: Arc<dyn Checkpointer>,
        search: Search,
        after: Option<Position>,
    ) -> Self {
        let scan = IndexScan {
            conditions: search.conditions(),
            sort_by: search.sort_by,
            is_ascending: search.is_ascending,
            after,
            limit: FIRST_SCAN,
        };
        Self {
            checkpointer,
            search,
            scan: Some(scan),
            scans_made: 0,
            candidates: VecDeque::new(),
        }
    }

    /// Returns the next thread, or `None` if there are no more.
    pub async fn next(&mut self) -> Result<Option<ThreadInfo>> {
        while let Some((_, id)) = self.next_candidate().await? {
            let thread = ThreadInfo::read(&*self.checkpointer, &id).await?;
            if let Some(thread) = thread.filter(|thread| self.search.matches(thread)) {
                return Ok(Some(thread));
            }
        }
        Ok(None)
    }

    /// Passes over up to `count` threads, and returns how many there were. Unless the search is by
    /// metadata, this reads nothing but the index.
    pub async fn skip(&mut self, count: usize) -> Result<usize> {
        for skipped in 0..count {
            let is_found = if self.search.metadata.is_empty() {
                self.next_candidate().await?.is_some()
            } else {
                self.next().await?.is_some()
            };
            if !is_found {
                return Ok(skipped);
            }
        }
        Ok(count)
    }

    pub(super) async fn next_candidate(&mut self) -> Result<Option<Position>> {
        while self.candidates.is_empty()
            && let Some(scan) = &mut self.scan
        {
            let page = match self.checkpointer.scan_index(scan).await? {
                Some(page) => page,
                None => scan_without_index(&*self.checkpointer, scan).await?,
            };
            let is_fruitful = 2 * page.matches.len() >= scan.limit;
            if !is_fruitful {
                scan.conditions.rotate_left(1);
            }
            self.scans_made += 1;
            if is_fruitful || self.scans_made >= scan.conditions.len() {
                scan.limit = LARGEST_SCAN.min(2 * scan.limit);
            }
            scan.after = page.next;
            if scan.after.is_none() {
                self.scan = None;
            }
            self.candidates = page.matches.into();
        }
        Ok(self.candidates.pop_front())
    }
}

/// Finds all the remaining candidates at once, from a listing of every summary.
async fn scan_without_index(
    checkpointer: &dyn Checkpointer,
    scan: &IndexScan,
) -> Result<IndexPage> {
    let mut threads = BTreeMap::<String, Parts>::new();
    for summary in checkpointer.list(&Query::new().with_internal()).await? {
        if let Some(thread) = thread_of_log(summary.id()) {
            threads.entry(thread.into()).or_default().add(summary);
        }
    }
    let mut found = Vec::new();
    for (id, parts) in threads {
        let Some(entry) = parts.entry(&id) else {
            continue;
        };
        let position = (entry.time(scan.sort_by), id);
        let is_ahead =
            |after: &Position| position != *after && (position > *after) == scan.is_ascending;
        if scan.after.as_ref().is_none_or(is_ahead) {
            found.push((position, entry.terms));
        }
    }
    let mut whole = scan.clone();
    whole.limit = usize::MAX;
    // The stored terms of details may be under a key that is not known here.
    whole.conditions.retain(|any| any.secret.is_empty());
    Ok(whole.page(found))
}
