//! The arguments that choose threads.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value as Json;
use stepgraph::{Archive, Phase, Query};

use crate::time::ago;

/// Conditions on threads. A thread passes if it meets all that are given.
#[derive(clap::Args, Default, PartialEq)]
pub(super) struct Filter {
    /// Only threads of this graph
    #[arg(long, value_name = "NAME")]
    graph: Option<String>,
    /// Only those that are done, running, paused, failed, cancelled, drained or queued
    #[arg(long)]
    status: Option<Phase>,
    /// Only the children of this thread
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Only those with this metadata; the value is JSON, or else text
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_key_value)]
    metadata: Vec<(String, Json)>,
    /// Only those untouched for this long, such as 30d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
}

/// The threads that a command works on: those with the given ids, or else those that pass the filter.
#[derive(clap::Args, Default, PartialEq)]
pub(super) struct Selection {
    /// Threads' ids
    #[arg(conflicts_with_all = ["graph", "status", "parent", "metadata", "older_than"])]
    threads: Vec<String>,
    #[command(flatten)]
    filter: Filter,
}

impl Filter {
    pub(super) fn into_query(self) -> Query {
        let mut query = Query::new();
        query.graph = self.graph;
        query.phase = self.status;
        query.parent = self.parent;
        query.metadata = self.metadata;
        query.updated_before = self.older_than.map(ago);
        query
    }
}

impl Selection {
    /// Returns whether there are no ids and no conditions, which selects every thread.
    pub(super) fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// Returns the ids of the selected threads. Ids that were given are not checked for existence.
    pub(super) async fn into_ids(self, archive: &Archive) -> Result<Vec<String>> {
        if !self.threads.is_empty() {
            return Ok(self.threads);
        }
        let threads = archive.list(&self.filter.into_query()).await?;
        Ok(threads.iter().map(|thread| thread.id().into()).collect())
    }
}

/// Parses `KEY=VALUE`. A value that is not valid JSON is taken as a string.
fn parse_key_value(text: &str) -> Result<(String, Json), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    let value = value.parse().unwrap_or_else(|_| Json::from(value));
    Ok((key.into(), value))
}
