//! The rules by which records change a thread's progress, and the questions that can be asked of it.
//!
//! They need neither the graph nor its state type, so a running thread and a reader that has only
//! the log follow the same ones. Like `machine`, nothing here waits, reads a clock or does I/O.

mod apply;
mod breakpoints;
mod cleanup;
mod endings;
mod task_records;
mod tasks;
mod waits;

pub(crate) use endings::Arrivals;
pub(crate) use waits::{PendingWait, alternative_key};

#[cfg(test)]
mod tests;
