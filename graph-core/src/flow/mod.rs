//! Limits on how many steps and nodes run at a time, and on how often they start.
//!
//! Make a [`Limit`], and give it to [`StepCall::limit`](crate::StepCall::limit) or
//! [`NodeOptions::limit`](crate::NodeOptions::limit).

// The limits that share a name, key and period have one *budget* of permits. Its parts are these:
//
// - The `Line` is what is stored of it: one *ticket* for each attempt that holds a permit or waits.
// - A `Pass` is a task's handle to its ticket. It asks for a permit, and gives it back when dropped.
// - The `Desk` collects the requests of one process's passes.
// - The desk's `Clerk` is a tokio task that stores those requests, many in one write, and tells each
//   pass its `Verdict`.
// - A `Draft` works out one such write. It holds all the rules, and does no I/O.
//
// A task that would wait long is *parked*: its run stops, its ticket stays in the line with the
// address of its thread (a `Sleeper`), and that thread's inbox is told when its turn has come.

mod clerk;
mod desk;
mod draft;
mod limit;
mod line;
mod live_ticket;
mod pass;

pub(crate) use desk::Verdict;
pub use limit::Limit;
pub(crate) use limit::in_taking_order;
pub(crate) use line::{Sleeper, TicketId, is_log_of_limit};
pub(crate) use pass::{Applicant, Pass};

#[cfg(test)]
pub(crate) mod format_tests;
