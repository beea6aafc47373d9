//! The medical assistant.

mod conversations;
mod data_tables;
mod reading;
mod support;
