//! The agents crate, through its public API. `--all-features` runs every module.

mod agent;
mod chat;
#[cfg(feature = "estate")]
mod estate;
#[cfg(feature = "files")]
mod files;
#[cfg(all(feature = "estate", feature = "files"))]
mod format_2;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "medical")]
mod medical;
mod memory;
mod messages;
mod middleware;
#[cfg(feature = "providers")]
mod provider;
mod requests;
mod reuse;
mod support;
mod threads;
#[cfg(any(feature = "estate", feature = "medical"))]
mod users;
