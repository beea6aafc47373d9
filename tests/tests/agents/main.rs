//! The agents crate, through its public API.

mod agent;
mod assistant;
mod planner;
mod provider;
mod readers;
mod real_data;
mod support;
