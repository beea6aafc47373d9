//! What a scenario's nodes count, outside the thread.

use std::collections::{BTreeMap, HashSet};

#[derive(Default)]
pub struct World {
    pub runs: BTreeMap<String, u32>,
    pub failures: BTreeMap<String, u32>,
    /// Makes each node record a step, and keeps track of which work is stored.
    pub audit: Option<Audit>,
}

#[derive(Default)]
pub struct Audit {
    /// Steps and tasks that have finished, in order.
    pub finished: Vec<String>,
    pub stored: HashSet<String>,
    pub repeated: Vec<String>,
}

impl World {
    pub(super) fn finish(&mut self, work: String) {
        let Some(audit) = &mut self.audit else { return };
        if audit.stored.contains(&work) {
            audit.repeated.push(work.clone());
        }
        audit.finished.push(work);
    }
}
