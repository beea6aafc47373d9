//! What each kind of internal log has to define: its changes, and the state that they add up to.

use bincode::{Decode, Encode};

use crate::checkpoint::Phase;
use crate::checkpoint::internal_ids::INTERNAL_MARK;
use crate::clock::Time;
use crate::record::V2;

/// The state of one kind of internal log. The default is that of a log which does not exist.
pub(crate) trait LogState: Clone + Default + Send + 'static {
    /// A word that no other kind has, with no colon. It is stored.
    const KIND: &str;

    type Change: Encode + Decode<V2> + Send + Sync;

    fn apply(&mut self, change: Self::Change);

    /// Changes that lead from the default to this state. They replace a log that has grown long.
    fn to_changes(&self) -> Vec<Self::Change>;

    /// About how many bytes those changes take. It is asked at every write, so it must be quick.
    fn size(&self) -> usize;

    /// When an engine has to look at the log.
    fn wake_at(&self) -> Option<Time>;

    /// The wake time after `changes`. Override it if copying the state costs too much.
    fn wake_after(&self, changes: &[Self::Change]) -> Option<Time>
    where
        Self::Change: Clone,
    {
        let mut after = self.clone();
        for change in changes {
            after.apply(change.clone());
        }
        after.wake_at()
    }

    /// The phase after `changes`, by which an engine can list the logs that have no wake time.
    fn phase_after(&self, _changes: &[Self::Change]) -> Phase {
        Phase::Paused
    }

    /// The id under which the log called `name` is stored.
    fn log_id(name: &str) -> String {
        format!("{INTERNAL_MARK}{}:{name}", Self::KIND)
    }

    /// The graph under which the logs of this kind that serve `graph` are listed.
    fn graph_name(graph: &str) -> String {
        Self::log_id(graph)
    }
}
