//! The agents crate, through its public API. `--all-features` runs every module.

mod agent;
#[cfg(feature = "estate")]
mod estate;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "medical")]
mod medical;
mod memory;
#[cfg(feature = "providers")]
mod provider;
mod support;
