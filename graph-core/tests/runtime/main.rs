//! The runtime, through its public API.

mod backends;
mod cost;
mod damage;
mod failure;
mod graphs;
mod people;
#[cfg(feature = "postgres")]
mod postgres;
mod probe;
mod state;
mod stopping;
mod store;
mod subgraphs;
mod support;
mod time;
mod upgrades;
mod upkeep;
mod values;
mod watching;
