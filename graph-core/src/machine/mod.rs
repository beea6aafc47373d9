//! The rules of a superstep. Nothing here waits, reads a clock or does I/O.
//!
//! The driver asks the [`Machine`] what to do next and runs the due tasks. It gathers what became of
//! them in a [`Superstep`], and hands their results back to the machine, which merges them into the
//! state and works out which tasks are due next.
//!
//! | File | Rule |
//! |---|---|
//! | `next_action` | Whether the next superstep may begin |
//! | `superstep` | Which tasks have to run, and how a superstep ends if not all of them finish |
//! | `schedule` | How results are merged, and which tasks follow |
//! | `stored`, `upgrade` | How the machine is stored, and fitted to a newer graph when it is loaded |

mod inspect;
mod next_action;
mod schedule;
mod stored;
mod superstep;
mod task;
mod upgrade;

pub(crate) use next_action::{Breakpoints, NextAction};
pub(crate) use schedule::{ChangeLog, Machine};
pub(crate) use superstep::Superstep;
pub(crate) use task::{TaskOutcome, TaskResult};
pub(crate) use upgrade::upgrade;

#[cfg(test)]
mod tests;
