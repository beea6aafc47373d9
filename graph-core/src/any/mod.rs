//! Graphs without their state types: JSON goes in, and JSON comes out.
//!
//! A program that serves several graphs cannot name each one's state. It converts them to
//! [`AnyGraph`], whose threads, runs and events mirror the typed ones method for method.
//!
//! ```
//! use serde_json::json;
//! use stepgraph::{AnyGraph, Graph, MemoryCheckpointer, START, State};
//!
//! #[derive(State, Clone, Default)]
//! struct Quote {
//!     amount: u64,
//!     margin: u64,
//!     price: u64,
//! }
//!
//! # #[tokio::main] async fn main() -> stepgraph::Result<()> {
//! let mut graph = Graph::<Quote>::builder("quotes");
//! let price = graph.node_fn("price", |quote, _| async move {
//!     Ok(Quote::update().margin(5).price(quote.amount + 5))
//! });
//! graph.edge(START, price);
//! let graph = AnyGraph::from(graph.build()?.with_checkpointer(MemoryCheckpointer::new()))
//!     .with_input_schema(json!({ "properties": { "amount": { "type": "integer" } } }))?
//!     .with_output_schema(json!({ "properties": { "price": { "type": "integer" } } }))?;
//!
//! let status = graph.thread("ada").start(json!({ "amount": 20 })).await?;
//! assert_eq!(status.values()?, json!({ "price": 25 }));
//! assert!(graph.thread("ada").start(json!({ "margin": 0 })).await.is_err());
//! # Ok(()) }
//! ```

mod erased;
mod event;
mod from_typed;
mod graph;
mod observe;
mod request;
mod run;
mod schemas;
mod status;
mod thread;

pub use event::{AnyEvent, AnyEvents};
pub use graph::AnyGraph;
pub(crate) use request::{Action, Options, Request};
pub use run::AnyRun;
pub use status::AnyStatus;
pub use thread::{AnyEdit, AnyThread};
