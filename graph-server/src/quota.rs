//! Counts the runs that this process has accepted and that have not ended, by owner.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::owner::ThreadId;

/// The least time between two checks of all counted runs.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// A run is added before it is accepted, and removed when this process learns of its end.
#[derive(Default)]
pub(crate) struct OpenRuns(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    /// By the run's id.
    runs: HashMap<String, ThreadId>,
    by_owner: HashMap<Option<String>, usize>,
    checked: Option<Instant>,
}

impl OpenRuns {
    /// Counts a run, unless there are `limit` already or its owner has `owner_limit`.
    pub(crate) fn try_add(
        &self,
        thread: &ThreadId,
        run: &str,
        limit: usize,
        owner_limit: usize,
    ) -> bool {
        let mut counts = self.0.lock();
        let owned = counts.by_owner.get(&thread.owner.0).copied().unwrap_or(0);
        let has_room = counts.runs.len() < limit && owned < owner_limit;
        if has_room {
            counts.runs.insert(run.into(), thread.clone());
            counts.by_owner.insert(thread.owner.0.clone(), owned + 1);
        }
        has_room
    }

    pub(crate) fn remove(&self, run: &str) {
        let mut counts = self.0.lock();
        let Some(thread) = counts.runs.remove(run) else {
            return;
        };
        match counts.by_owner.get_mut(&thread.owner.0) {
            Some(owned) if *owned > 1 => *owned -= 1,
            _ => drop(counts.by_owner.remove(&thread.owner.0)),
        }
    }

    pub(crate) fn contains(&self, run: &str) -> bool {
        self.0.lock().runs.contains_key(run)
    }

    pub(crate) fn count(&self) -> usize {
        self.0.lock().runs.len()
    }

    /// Every counted run with its thread, or none if they were handed out a moment ago.
    pub(crate) fn due_for_check(&self) -> Vec<(String, ThreadId)> {
        let mut counts = self.0.lock();
        if counts
            .checked
            .is_some_and(|last| last.elapsed() < CHECK_INTERVAL)
        {
            return Vec::new();
        }
        counts.checked = Some(Instant::now());
        counts.runs.clone().into_iter().collect()
    }
}
