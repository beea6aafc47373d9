//! The real-estate assistant.

mod assistant;
mod deals_api;
mod finance;
mod law;
mod lease;
mod planner;
mod readers;
mod reading;
mod real_data;
pub(crate) mod sharing;
pub(crate) mod support;
