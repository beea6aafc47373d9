//! The medical assistant.

mod conversations;
mod data_tables;
mod labels;
mod long_threads;
mod packing;
mod people;
mod reading;
mod support;
mod triage;
