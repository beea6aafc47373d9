//! Keeps one group of threads from taking all of an engine's room.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::job::{Job, Subject};

/// Says which group a thread is in, and how many of a group may be worked on at once.
#[derive(Clone)]
pub(super) struct GroupLimit {
    pub limit: usize,
    pub group_of: Arc<dyn Fn(&str) -> String + Send + Sync>,
}

/// The groups that have jobs under way. Without a rule, every job has room.
#[derive(Default)]
pub(super) struct Groups {
    rule: Option<GroupLimit>,
    groups: HashMap<String, Group>,
    /// The group of each job that is under way.
    members: HashMap<Job, String>,
}

#[derive(Default)]
struct Group {
    running: usize,
    /// The jobs that were next in line while the group was full, in order.
    held: VecDeque<Job>,
}

impl Groups {
    pub(super) fn new(rule: Option<GroupLimit>) -> Self {
        Self {
            rule,
            ..Self::default()
        }
    }

    /// Gives `job` a place in its group, or returns the name of the group if that is full.
    pub(super) fn enter(&mut self, job: &Job) -> Result<(), String> {
        let (Some(rule), Subject::Thread) = (&self.rule, job.subject) else {
            return Ok(());
        };
        let name = catch_unwind(AssertUnwindSafe(|| (rule.group_of)(&job.id))).unwrap_or_default();
        let group = self.groups.entry(name.clone()).or_default();
        if group.running >= rule.limit {
            return Err(name);
        }
        group.running += 1;
        self.members.insert(job.clone(), name);
        Ok(())
    }

    /// Keeps a job until its full group has room again.
    pub(super) fn hold(&mut self, group: String, job: Job) {
        self.groups.entry(group).or_default().held.push_back(job);
    }

    /// Frees the job's place, and returns the held job that is to have it.
    pub(super) fn leave(&mut self, job: &Job) -> Option<Job> {
        let name = self.members.remove(job)?;
        let group = self.groups.get_mut(&name)?;
        group.running -= 1;
        let next = group.held.pop_front();
        if group.running == 0 && group.held.is_empty() {
            self.groups.remove(&name);
        }
        next
    }
}
