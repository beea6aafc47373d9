//! The runtime, through its public API.

mod backends;
mod cost;
mod crashes;
mod damage;
mod failure;
mod graphs;
mod oracle;
mod people;
mod postgres;
mod state;
mod stopping;
mod store;
mod subgraphs;
mod support;
mod time;
mod upgrades;
mod upkeep;
mod watching;
