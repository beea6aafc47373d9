//! Limits on how many steps and nodes run at a time, and on how often they start.
//!
//! Make a [`Limit`], and give it to [`StepCall::limit`](crate::StepCall::limit) or
//! [`NodeOptions::limit`](crate::NodeOptions::limit).

// Each budget has a stored `Line` of tickets. A process changes it through one `Desk`, whose `Clerk`
// does the writing, and a `Draft` works out each write. A task has a `Pass` for its ticket.

mod clerk;
mod desk;
mod draft;
mod limit;
mod line;
mod pass;

pub(crate) use desk::Verdict;
pub use limit::Limit;
pub(crate) use limit::in_taking_order;
pub(crate) use line::{Sleeper, TicketId, is_log_of_limit};
pub(crate) use pass::{Applicant, Pass};

#[cfg(test)]
pub(crate) mod format_tests;
