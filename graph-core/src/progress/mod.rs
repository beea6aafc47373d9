//! The rules by which records change a thread's progress, and the questions that can be asked of it.
//!
//! They need neither the graph nor its state type, so a running thread and a reader that has only
//! the log follow the same ones. Like `machine`, nothing here waits, reads a clock or does I/O.

mod apply;
mod breakpoints;
mod tasks;
mod waits;

pub(crate) use waits::PendingWait;

#[cfg(test)]
mod tests;
