//! Builds the assistant that is evaluated.

use std::path::PathBuf;

use anyhow::{Error, Result};
use stepgraph::MemoryCheckpointer;
use stepgraph_agents::medical::{Assistant, Parts, Settings};

pub(crate) fn assistant(data: Option<PathBuf>, parts: Parts) -> Result<Assistant> {
    let mut settings = Settings::default();
    (settings.data, settings.parts) = (data, parts);
    Assistant::new(settings, MemoryCheckpointer::new()).map_err(Error::from)
}
