//! How a run stopped.

use std::fmt;

use super::status::Status;
use crate::checkpoint::Phase;
use crate::node::{Reason, Waiting};
use crate::state::State;

/// How a run stopped, if not with an error.
#[derive(Clone)]
#[non_exhaustive]
pub enum Outcome<S: State> {
    /// Nothing is due. [`Status::unfilled_joins`] tells if a join was left waiting.
    Done(Status<S>),
    /// It waits for an answer, or at a breakpoint.
    Interrupted(Status<S>),
    /// It waits only for a time: that of a timer, a retry or a limit.
    Sleeping(Status<S>),
    /// It was cancelled.
    Cancelled(Status<S>),
    /// It was drained.
    Drained(Status<S>),
    /// It waits for a signal or a child, and perhaps for a timer too.
    Waiting(Status<S>),
}

impl<S: State> Outcome<S> {
    pub(super) fn from_status(status: Status<S>) -> Self {
        match status.phase() {
            Phase::Done => Self::Done(status),
            Phase::Cancelled => Self::Cancelled(status),
            Phase::Drained | Phase::Queued => Self::Drained(status),
            _ if !status.questions().is_empty() || !status.breakpoints().is_empty() => {
                Self::Interrupted(status)
            }
            _ if status.waits().iter().any(is_ended_from_outside) => Self::Waiting(status),
            _ => Self::Sleeping(status),
        }
    }

    /// The thread as the run left it.
    pub fn status(&self) -> &Status<S> {
        let (Self::Done(status)
        | Self::Interrupted(status)
        | Self::Sleeping(status)
        | Self::Waiting(status)
        | Self::Cancelled(status)
        | Self::Drained(status)) = self;
        status
    }

    /// The committed state.
    pub fn state(&self) -> &S {
        self.status().state()
    }

    /// Whether nothing is due.
    pub fn is_done(&self) -> bool {
        matches!(self, Self::Done(_))
    }
}

fn is_ended_from_outside(wait: &Waiting) -> bool {
    matches!(wait.reason, Reason::Signal(_) | Reason::Child(_))
}

// Written by hand, so that the state need not be `Debug`.
impl<S: State> fmt::Debug for Outcome<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Done(_) => "Done",
            Self::Interrupted(_) => "Interrupted",
            Self::Sleeping(_) => "Sleeping",
            Self::Waiting(_) => "Waiting",
            Self::Cancelled(_) => "Cancelled",
            Self::Drained(_) => "Drained",
        };
        f.debug_tuple(name).field(self.status()).finish()
    }
}
