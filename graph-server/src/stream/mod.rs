//! Turns what happens in a run into the events of the protocol's stream modes. Nothing here does I/O.

mod messages;
mod modes;
mod output;
mod plain;
mod tasks;
mod tools;
mod translator;

pub(crate) use modes::Modes;
pub(crate) use output::{Output, metadata};
pub(crate) use plain::plain_update;
pub(crate) use translator::Translator;
