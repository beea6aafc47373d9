//! Parts for building agents on [`stepgraph`].
//!
//! | Module | What it gives |
//! |---|---|
//! | [`model`] | A small trait for language models, and calls to them as recorded steps |
//! | [`tool`] | Typed tools |
//! | [`agent`] | A ready tool-calling agent, with approval |
//! | [`supervisor`] | Teams as subgraphs, run in the order of their dependencies |
//! | [`reuse`] | Nodes that search only for what a conversation lacks |
//!
//! The feature `providers` adds real models, `mcp` adds MCP servers as tools, and `estate` adds the
//! Korean real-estate assistant.

pub mod agent;
#[cfg(feature = "estate")]
pub mod estate;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod model;
pub mod reuse;
pub mod supervisor;
pub mod tool;
