//! What a search asks for, and whether a thread meets that.

use serde_json::{Map, Value as Json};

use super::info::ThreadInfo;
use crate::checkpoint::index::{Activity, AnyOf, SortBy};
use crate::checkpoint::terms;

/// How many values of the wanted metadata are looked up in the index. The rest are only checked.
const MAX_METADATA_CONDITIONS: usize = 8;

/// Selects threads in a [`Catalog`](crate::catalog::Catalog). A thread must meet every condition
/// that is set. The default finds all threads, the newest first.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Search {
    pub(super) metadata: Map<String, Json>,
    parent: Option<String>,
    activity: Option<Activity>,
    group: Option<String>,
    graphs: Option<Vec<String>>,
    pub(super) sort_by: SortBy,
    pub(super) is_ascending: bool,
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
    pub(super) fn conditions(&self) -> Vec<AnyOf> {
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
