//! Whether a thread is running and, if it is not, why its last run stopped.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::record::Stop;

/// Says whether a thread is running and, if it is not, why its last run stopped.
// Exports store a variant by its name, which may not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// The thread has no work left to do.
    Done,
    /// A run has begun and not stopped. It is under way, or a crash cut it off.
    Running,
    /// The thread waits for an answer, a signal, a child or a timer, or to be told to proceed.
    Paused,
    /// The last run ended in an error.
    Failed,
    /// The last run was cancelled.
    Cancelled,
    /// The last run stopped early for a shutdown, and recovery will finish it.
    Drained,
    /// The thread waits for an engine to run it: it is a new child, or was cancelled and has yet to
    /// clean up.
    Queued,
}

impl Phase {
    const ALL: [Self; 7] = [
        Self::Done,
        Self::Running,
        Self::Paused,
        Self::Failed,
        Self::Cancelled,
        Self::Drained,
        Self::Queued,
    ];

    /// Returns the phase's name in lower case, which [`str::parse`] accepts.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Drained => "drained",
            Self::Queued => "queued",
        }
    }

    /// Returns whether the last run is unfinished: it is under way, or it needs recovery.
    pub(crate) fn is_unfinished(self) -> bool {
        matches!(self, Self::Running | Self::Drained | Self::Queued)
    }

    /// Returns whether the thread has come to an end, of which its parent is told.
    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }

    /// Returns the phase of a thread whose last run ended with `stop`, or has not ended if `stop`
    /// is `None`.
    pub(crate) fn from_stop(stop: Option<&Stop>) -> Self {
        match stop {
            None => Self::Running,
            Some(Stop::Done) => Self::Done,
            Some(Stop::Paused | Stop::Edited) => Self::Paused,
            Some(Stop::Failed(_)) => Self::Failed,
            Some(Stop::Cancelled) => Self::Cancelled,
            Some(Stop::Drained) => Self::Drained,
            Some(Stop::Queued) => Self::Queued,
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Phase {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        for phase in Self::ALL {
            if phase.as_str() == name {
                return Ok(phase);
            }
        }
        let names = Self::ALL.map(Self::as_str).join(", ");
        Err(Error::usage(format!("expected one of {names}")))
    }
}
