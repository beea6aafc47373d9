//! Builds the assistant that is evaluated.

use std::path::PathBuf;

use anyhow::Result;
use stepgraph::MemoryCheckpointer;
use stepgraph_agents::medical::{Assistant, Parts, Settings};

pub(crate) fn assistant(data: Option<PathBuf>, parts: Parts) -> Result<Assistant> {
    let mut settings = Settings::default();
    settings.data = data;
    settings.parts = parts;
    Ok(Assistant::new(settings, MemoryCheckpointer::new())?)
}
