//! Parts for building agents on [`stepgraph`].
//!
//! | Module | What it gives |
//! |---|---|
//! | [`model`] | A small trait for language models, and calls to them as recorded steps |
//! | [`tool`] | Typed tools |
//! | [`agent`] | A tool-calling agent, with approval, sub-agents and handoffs |
//! | [`conversation`] | What an agent needs of its state |
//! | [`middleware`] | Hooks around an agent's model and tools, and the ready ones |
//! | [`supervisor`] | Teams as subgraphs, run in the order of their dependencies |
//! | [`reuse`] | Nodes that search only for what a conversation lacks |
//! | [`memory`] | Nodes that keep a prompt within a budget, and remember users |
//!
//! The feature `providers` adds real models, `mcp` adds MCP servers as tools, `files` adds files
//! and skills, and `estate` and `medical` add the two assistants.

pub mod agent;
#[cfg(any(feature = "estate", feature = "medical"))]
mod assistants;
mod bm25;
pub mod conversation;
mod cosine;
mod digest;
#[cfg(feature = "estate")]
pub mod estate;
mod fallback;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "medical")]
pub mod medical;
pub mod memory;
pub mod middleware;
pub mod model;
#[doc(hidden)]
pub mod plumbing;
pub mod reuse;
pub mod supervisor;
pub mod tool;

// Lets this crate use its own macros, which name it.
extern crate self as stepgraph_agents;

#[cfg(any(feature = "estate", feature = "medical"))]
pub use assistants::ask::Ask;
use fallback::fall_back;
