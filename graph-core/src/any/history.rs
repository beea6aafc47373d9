//! A page of a thread's checkpoints, with only the fields that are shown.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use super::schemas::Schemas;
use crate::error::Result;
use crate::log::{Checkpoint, CheckpointId, History};

/// A [`History`] whose states and changes have only the fields of the output schema. Await it for
/// the checkpoints, newest first.
#[must_use = "history is not read until it is awaited"]
pub struct AnyHistory {
    pub(super) history: History,
    pub(super) schemas: Arc<Schemas>,
}

debug_by_name!(AnyHistory);

impl AnyHistory {
    /// Reads only the checkpoints that are older than this one. Use it to get the next page.
    pub fn before(mut self, id: CheckpointId) -> Self {
        self.history = self.history.before(id);
        self
    }

    /// Reads only this checkpoint and older ones.
    pub fn up_to(mut self, id: CheckpointId) -> Self {
        self.history = self.history.up_to(id);
        self
    }

    /// Reads at most this many checkpoints; 100 by default.
    pub fn limit(mut self, limit: usize) -> Self {
        self.history = self.history.limit(limit);
        self
    }

    /// Reads only the checkpoints of runs that have this metadata entry.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.history = self.history.metadata(key, value);
        self
    }
}

impl IntoFuture for AnyHistory {
    type Output = Result<Vec<Checkpoint>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let mut page = self.history.await?;
            for checkpoint in &mut page {
                checkpoint.retain_fields(|name| self.schemas.shows(name));
            }
            Ok(page)
        })
    }
}
