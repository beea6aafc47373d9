//! Finding an owner's thread, and its graph.

use serde_json::Value as Json;
use stepgraph::AnyGraph;
use stepgraph::catalog::{Activity, ThreadInfo};

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::Object;
use crate::owner::{Owner, ThreadId};

/// A thread that exists, under the id by which its owner knows it.
pub(crate) struct FoundThread {
    pub id: ThreadId,
    pub info: ThreadInfo,
}

impl FoundThread {
    pub(crate) async fn get(app: &App, id: ThreadId) -> ApiResult<Self> {
        match app.catalog.get(&id.key()).await? {
            Some(info) => Ok(Self { id, info }),
            None => Err(no_thread(&id)),
        }
    }

    /// Returns `None` if the thread is not the owner's.
    pub(crate) fn of(owner: &Owner, info: ThreadInfo) -> Option<Self> {
        let id = ThreadId {
            owner: owner.clone(),
            id: info.id().strip_prefix(&owner.prefix())?.into(),
        };
        Some(Self { id, info })
    }

    /// The thread's graph. One that has none yet gets the server's, if it serves only one.
    ///
    /// All reads and writes of the state go through the graph, since its schemas hide the private fields.
    pub(crate) fn graph<'a>(&self, app: &'a App) -> ApiResult<&'a AnyGraph> {
        if let Some(name) = self.info.graph() {
            return app.graph(name);
        }
        let only = app.graphs.values().next().filter(|_| app.graphs.len() == 1);
        only.ok_or_else(|| {
            ApiError::conflict("the thread has no graph yet; give it `graph_id` in its metadata")
        })
    }

    /// Whether it has a run that has not ended.
    pub(crate) fn is_busy(&self) -> bool {
        self.info.activity() == Activity::Busy
    }

    pub(crate) fn check_not_busy(&self) -> ApiResult<()> {
        if self.is_busy() {
            let id = &self.id.id;
            return Err(ApiError::conflict(format_args!(
                "thread `{id}` has a run that has not ended"
            )));
        }
        Ok(())
    }
}

/// Fails unless the thread exists.
pub(crate) async fn require(app: &App, thread: &ThreadId) -> ApiResult<()> {
    if app.catalog.exists(&thread.key()).await? {
        Ok(())
    } else {
        Err(no_thread(thread))
    }
}

/// The served graph that a thread's metadata names, if any.
pub(crate) fn graph_named_in(app: &App, metadata: &Object) -> Option<String> {
    let values = ["graph_id", "assistant_id"].map(|key| metadata.get(key));
    let mut names = values.into_iter().flatten().filter_map(Json::as_str);
    names
        .find(|name| app.graphs.contains_key(*name))
        .map(String::from)
}

fn no_thread(thread: &ThreadId) -> ApiError {
    ApiError::missing(format_args!("thread `{}`", thread.id))
}
