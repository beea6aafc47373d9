//! Serves [`stepgraph`] graphs over the HTTP protocol of LangGraph's clients, with a page to watch
//! and answer runs.
//!
//! ```no_run
//! # async fn serve<S: stepgraph::State>(graph: stepgraph::Graph<S>) -> stepgraph::NodeResult<()> {
//! stepgraph_server::Server::open("orders.db")?.graph(graph).listen("127.0.0.1:2024").await?;
//! # Ok(()) }
//! ```
//!
//! [`Server::start`] gives a [`Service`] instead, whose [`router`](Service::router) you mount yourself.
//! With the feature `postgres`, any number of replicas share one database.
//!
//! The server logs through `tracing`. Install a subscriber to see its warnings, such as that of a
//! question which no client can answer.

mod access;
mod api;
mod app;
mod approvals;
mod assistants;
mod crons;
mod error;
mod feed;
mod inspector;
mod lifetimes;
mod listener;
mod metrics;
mod objects;
mod owner;
mod quota;
mod records;
mod relay;
mod run_data;
mod runs;
mod server;
mod stream;
mod threads;
mod trace;
mod warnings;

pub use access::{ApiKeys, Authenticator};
pub use app::Limits;
pub use run_data::Call;
pub use server::{Server, Service};
