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

// Setting a server up, and what its parts share.
mod app;
mod listener;
mod server;

// Who may ask, what is theirs, and how much of it they may have.
mod access;
mod owner;
mod quota;

// HTTP: the routes, the protocol's objects and errors, and the inspector's page.
mod api;
mod approvals;
mod error;
mod inspector;
mod objects;

// What the routes work on.
mod assistants;
mod crons;
mod lifetimes;
mod records;
mod run_data;
mod runs;
mod threads;

// A run's events: `stream` makes them, `feed` keeps them, and `relay` carries them to other replicas.
mod feed;
mod relay;
mod stream;

// What operators and authors see.
mod metrics;
mod trace;
mod warnings;

pub use access::{ApiKeys, Authenticator};
pub use app::Limits;
pub use run_data::Call;
pub use server::{Server, Service};
