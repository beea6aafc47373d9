//! The real-estate assistant.

mod assistant;
mod deals_api;
mod planner;
mod readers;
mod real_data;
pub(crate) mod support;
