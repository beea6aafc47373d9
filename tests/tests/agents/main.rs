//! The agents crate, through its public API.

mod agent;
mod assistant;
mod medical;
mod memory;
mod planner;
mod provider;
mod readers;
mod real_data;
mod support;
