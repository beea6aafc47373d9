//! The result of a search, as the state keeps it.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use stepgraph::{Data, Identified};

/// The number of the turn that searched, and the position of the need in that turn's plan.
/// Evidence from the shared store takes a position after those of the needs.
///
/// It is a tuple because it is public as `Identified::Id`, and is stored as one.
pub(super) type EvidenceId = (u64, usize);

/// The id of evidence in the shared store, which belongs to no turn. A thread that borrows it gives it another.
pub(super) const SHARED_ID: EvidenceId = (0, 0);

/// The result of one search, with what later turns need in order to judge it.
///
/// The `search` subgraph adds evidence to the state and never changes it. The same subgraph drops
/// evidence that the turn does not use, if it has expired, has been replaced or records a failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence<N, F> {
    pub(super) id: EvidenceId,
    /// What was searched for.
    pub need: N,
    /// What the search found, or the message of its error.
    pub found: Result<F, String>,
    /// When the search began.
    pub time: SystemTime,
    /// How long the search took.
    pub took: Duration,
    /// The version that the source reported just before the search.
    pub version: String,
    /// When the thread took the evidence from the shared store, if it did not search itself.
    #[serde(default)]
    pub(super) borrowed: Option<SystemTime>,
    /// Whether the engine made the search, and no turn.
    #[serde(default)]
    pub(super) fetched_ahead: bool,
}

impl<N, F> Evidence<N, F> {
    /// Returns whether the evidence came from the shared store, and not from this thread's search.
    pub fn is_shared(&self) -> bool {
        self.borrowed.is_some()
    }

    /// Returns the number of the turn that searched, or that took shared evidence. The first is 1.
    pub fn turn(&self) -> u64 {
        let (turn, _position) = self.id;
        turn
    }

    /// Returns the age at `now`, which is zero if the clock has gone back since the search.
    pub(super) fn age(&self, now: SystemTime) -> Duration {
        now.duration_since(self.time).unwrap_or_default()
    }
}

impl<N: Data, F: Data> Identified for Evidence<N, F> {
    type Id = (u64, usize);

    fn id(&self) -> &Self::Id {
        &self.id
    }
}
