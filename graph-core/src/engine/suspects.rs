//! The line in which jobs wait that may be what keeps killing the process.

use indexmap::IndexSet;

use super::job::Job;

/// Lets one such job go on at a time. Those that wait are not under way, and take no room.
#[derive(Default)]
pub(super) struct Suspects {
    is_taken: bool,
    waiting: IndexSet<Job>,
}

impl Suspects {
    /// Returns whether `job` may go on. If not, it has joined the line.
    pub(super) fn enter(&mut self, job: &Job) -> bool {
        if self.is_taken {
            self.waiting.insert(job.clone());
            return false;
        }
        self.waiting.shift_remove(job);
        self.is_taken = true;
        true
    }

    /// Ends the try that is under way, and returns the job that is next.
    pub(super) fn leave(&mut self) -> Option<Job> {
        self.is_taken = false;
        self.waiting.shift_remove_index(0)
    }
}
