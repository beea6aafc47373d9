//! A runtime for graphs of async nodes over a typed state. A run can stop anywhere, for a person, a
//! timer or a crash, and go on later in another process.
//!
//! ```
//! use serde::{Deserialize, Serialize};
//! use stepgraph::{Context, Graph, MemoryCheckpointer, NodeResult, Question, START, State, node};
//!
//! #[derive(State, Clone, Default)]
//! struct Order {
//!     amount: u64,
//!     approved: bool,
//! }
//!
//! #[derive(Question, Serialize, Deserialize)]
//! #[question(answer = bool)]
//! struct Approve {
//!     amount: u64,
//! }
//!
//! #[node]
//! async fn review(order: &Order, ctx: &Context) -> NodeResult<OrderUpdate> {
//!     let approved = ctx.interrupt("approve", Approve { amount: order.amount }).await?;
//!     Ok(Order::update().approved(approved))
//! }
//!
//! #[tokio::main]
//! async fn main() -> stepgraph::Result<()> {
//!     let mut graph = Graph::builder("orders");
//!     let review = graph.node(Review);
//!     graph.edge(START, review);
//!     let thread = graph.build()?.with_checkpointer(MemoryCheckpointer::new()).thread("order-17");
//!
//!     let paused = thread.start(Order::update().amount(250)).await?;
//!     let question = paused.status().question::<Approve>()?;
//!     assert!(thread.resume(question.answer(true)).await?.state().approved);
//!     Ok(())
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | describe state and nodes | [`State`](macro@State), [`node`](macro@node), [`Node`](macro@Node) |
//! | wire them | [`Builder`] |
//! | write a durable function with no graph | [`workflow`](macro@workflow) |
//! | record effects, wait, call graphs and start children | [`Context`], [`wait`] |
//! | run, resume, replay and edit | [`Thread`], [`Run`], [`AnyGraph`] |
//! | run in the background, later or on a schedule | [`Engine`], [`Background`] |
//! | limit concurrency and rates | [`flow`] |
//! | keep threads | [`SledCheckpointer`], [`MemoryCheckpointer`], [`Archive`] |
//! | describe threads, find them and give them lifetimes | [`catalog`] |
//! | share memory between threads | [`Store`] |
//!
//! The features `postgres` and `encryption` add `PostgresCheckpointer` and `Encrypted`, and
//! `similarity-index` gives the store's similarity search an index.

// Each module uses only those above it. A test holds us to that.
#[macro_use]
mod opaque;

mod random;

mod error;

mod clock;

mod control;

mod value;

#[macro_use]
mod record;

mod progress;

pub mod state;

pub mod checkpoint;

pub mod store;

mod backend;

mod log;

pub mod flow;

mod node;

mod graph;

mod machine;

mod runtime;

mod workflow;

pub mod wait;

pub mod timeline;

mod archive;

pub mod catalog;

pub mod any;

pub mod engine;

pub mod testing;

#[doc(hidden)]
pub mod plumbing;

#[cfg(test)]
mod format_tests;

#[cfg(test)]
mod test_support;

// Lets the unit tests use the macros, which name this crate.
#[cfg(test)]
extern crate self as stepgraph;

#[doc(no_inline)]
pub use any::AnyGraph;
pub use archive::{Archive, Keep, ThreadView, Transferred};
/// For implementing [`Checkpointer`], [`Clock`] and the other object-safe traits.
pub use async_trait::async_trait;
#[cfg(feature = "encryption")]
pub use backend::Encrypted;
#[cfg(feature = "postgres")]
pub use backend::PostgresCheckpointer;
pub use backend::{Compacted, MemoryCheckpointer, Restored, Salvaged, SledCheckpointer};
#[doc(no_inline)]
pub use checkpoint::{Checkpointer, Phase, Query, Summary, Tip};
pub use clock::{Clock, ManualClock, SystemClock};
pub use control::Control;
pub use engine::Background;
#[doc(no_inline)]
pub use engine::Engine;
pub use error::{Error, ErrorKind, NodeError, NodeResult, Result};
pub use graph::{
    AnyNode, Builder, Declarations, Diagram, DiagramEdge, Failure, IntoNode, NodeOptions,
};
pub use log::{Checkpoint, CheckpointId, History, HistoryStream, Origin};
pub use node::{
    Answer, Asked, CompoundStep, Context, END, Goto, Handle, Interrupt, Key, NoPayload, Node,
    NodeId, NodeOutput, PendingQuestion, Policy, Question, QuestionId, Retry, Route, Routes, START,
    Signal, StandingFailure, Step, StepCall, Successor, TaskEnd, TaskInfo, Topic, UnreadWork,
};
pub use record::Durability;
pub use runtime::{
    Callable, Child, Event, Events, Graph, Outcome, Run, SendSignal, Spawn, StateEdit, Status,
    SubgraphStatus, Thread, UnfilledJoin,
};
#[doc(no_inline)]
pub use state::{Identified, Migration, State, Update, Values};
pub use stepgraph_macros::{Node, Question, Route, Signal, State, node, workflow};
#[doc(no_inline)]
pub use store::Store;
pub use value::Data;
pub use workflow::{Workflow, WorkflowState, WorkflowUpdate};
