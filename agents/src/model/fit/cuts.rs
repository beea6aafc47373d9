//! The report of what a request has lost.

use serde::Serialize;

/// What [`fit`](crate::model::fit()) has left out of a request. The thread itself keeps all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cuts {
    /// How many of the oldest messages were dropped.
    pub dropped: usize,
    /// The ids of the messages that lost some text, a file or a call's arguments.
    pub shortened: Vec<String>,
    /// The ids of the tool results that were dropped because they answer no call.
    pub orphans: Vec<String>,
}

impl Cuts {
    /// Whether nothing was left out.
    pub fn is_empty(&self) -> bool {
        self.dropped == 0 && self.shortened.is_empty() && self.orphans.is_empty()
    }
}
