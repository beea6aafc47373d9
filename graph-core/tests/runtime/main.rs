//! The runtime, through its public API.

mod any;
mod backends;
mod cache;
mod calls;
mod catalog;
mod compound;
mod cost;
mod damage;
mod engine;
mod engine_faults;
mod engine_races;
mod engine_recovery;
mod engine_rig;
mod engine_running;
mod engine_typed;
mod failure;
mod first_backend;
mod graphs;
mod history;
mod limits;
mod limits_parking;
mod limits_rig;
mod people;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_operation;
#[cfg(feature = "postgres")]
mod postgres_sharing;
#[cfg(feature = "postgres")]
mod postgres_upgrade;
mod probe;
mod replay;
mod schedules;
mod signals;
mod simulation;
mod sled_backup;
mod sled_damage;
mod sled_support;
mod state;
mod stopping;
mod store;
mod subgraphs;
mod support;
mod time;
mod timeline;
mod transactions;
mod undo;
mod unfinished;
mod upgrades;
mod upkeep;
mod values;
mod watching;
mod workflows;
