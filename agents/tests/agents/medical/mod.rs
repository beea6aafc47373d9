//! The medical assistant.

mod alerts;
mod conversations;
mod data_tables;
mod format_2;
mod labels;
mod long_threads;
mod packing;
mod people;
mod reading;
mod support;
mod triage;
