//! What is known of a thread without reading its own records.

use std::time::SystemTime;

use serde_json::{Map, Value as Json};

use crate::checkpoint::index::{Activity, Parts};
use crate::checkpoint::{Checkpointer, Summary, check_thread_id};
use crate::error::{ErrorKind, Result};
use crate::log::Details;

/// A thread in a [`Catalog`](crate::catalog::Catalog). It exists because it was created, has had a
/// run, or has an accepted run that has not ended.
#[derive(Clone, Debug)]
pub struct ThreadInfo {
    id: String,
    pub(super) parts: Parts,
    details: Details,
}

impl ThreadInfo {
    /// Damage is no error here, so that a damaged thread can be listed and deleted.
    pub(super) async fn read(checkpointer: &dyn Checkpointer, id: &str) -> Result<Option<Self>> {
        let parts = read_parts(checkpointer, id).await?;
        if !parts.exists() {
            return Ok(None);
        }
        let mut details = Details::default();
        if parts.details.is_some() {
            match Details::read(checkpointer, id).await {
                Ok(stored) => details = stored.unwrap_or_default(),
                Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
                Err(error) => tracing::warn!(%error, "a thread is shown without its details"),
            }
        }
        let id = id.into();
        Ok(Some(Self { id, parts, details }))
    }

    /// The thread's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The graph of its runs or, if it has had none, the one in its details.
    pub fn graph(&self) -> Option<&str> {
        Some(self.parts.graph()).filter(|name| !name.is_empty())
    }

    /// What it is doing.
    pub fn activity(&self) -> Activity {
        self.parts.activity()
    }

    /// When it was created, or its first run was accepted or began.
    pub fn created_at(&self) -> SystemTime {
        self.parts.created().into()
    }

    /// When it last had a run or an edit, or its details were changed.
    pub fn updated_at(&self) -> SystemTime {
        self.parts.updated().into()
    }

    /// The summary of its own log, which the first run or edit begins.
    pub fn summary(&self) -> Option<&Summary> {
        self.parts.own.as_ref()
    }

    /// Its details. A thread that has been given none has the default.
    pub fn details(&self) -> &Details {
        &self.details
    }

    /// What its runs attached with [`Run::thread_metadata`](crate::Run::thread_metadata), and the
    /// metadata of its details, which wins where both have a key. The runs' keys that begin with
    /// `stepgraph_` are left out, and cannot be searched for.
    pub fn metadata(&self) -> Map<String, Json> {
        let of_runs = self
            .summary()
            .into_iter()
            .flat_map(Summary::searchable_metadata);
        of_runs.chain(self.details.metadata.clone()).collect()
    }
}

pub(super) async fn read_parts(checkpointer: &dyn Checkpointer, thread: &str) -> Result<Parts> {
    check_thread_id(thread)?;
    let [own, queue, details] = Parts::ids(thread);
    // The queue is read first. A run that ends meanwhile has then written the thread's own log.
    let queue = read_summary(checkpointer, &queue).await?;
    let (own, details) = tokio::try_join!(
        read_summary(checkpointer, &own),
        read_summary(checkpointer, &details)
    )?;
    Ok(Parts {
        own,
        queue,
        details,
    })
}

/// A summary that is damaged reads as a placeholder.
pub(super) async fn read_summary(
    checkpointer: &dyn Checkpointer,
    id: &str,
) -> Result<Option<Summary>> {
    match checkpointer.summary(id).await {
        Err(error) if error.kind() != ErrorKind::Storage => Ok(Some(Summary::placeholder(id))),
        result => result,
    }
}
