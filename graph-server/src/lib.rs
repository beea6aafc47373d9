//! Serves [`stepgraph`] graphs over the HTTP protocol of LangGraph's clients, with a page to watch
//! and answer runs.
//!
//! ```no_run
//! # async fn serve<S: stepgraph::State>(graph: stepgraph::Graph<S>) -> stepgraph::NodeResult<()> {
//! let database = stepgraph::SledCheckpointer::open("orders.db")?;
//! let server = stepgraph_server::Server::new(database.clone(), database.store()).graph(graph);
//! server.serve(tokio::net::TcpListener::bind("127.0.0.1:2024").await?).await?;
//! # Ok(()) }
//! ```
//!
//! [`Server::start`] gives a [`Service`] instead, whose [`router`](Service::router) you mount yourself.
//! With the feature `postgres`, any number of replicas share one database.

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

pub use access::{ApiKeys, Authenticator};
pub use app::Limits;
pub use run_data::Call;
pub use server::{Server, Service};
