//! The medical assistant.

mod conversations;
mod data_tables;
mod labels;
mod packing;
mod reading;
mod support;
