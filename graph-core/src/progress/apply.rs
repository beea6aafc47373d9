//! How each kind of record changes an [`Execution`].

use crate::record::{
    BreakpointHit, Commit, CommitCause, Execution, Head, Path, Progress, Record, Stop,
    SubgraphProgress, TaskRecord, Wait, Write,
};

impl Execution {
    /// Takes in the record with this number.
    pub(crate) fn apply(&mut self, number: u64, record: Record) {
        match record {
            Record::Commit(commit) if commit.scope.is_empty() => {
                self.apply_root_commit(number, &commit);
            }
            Record::Commit(commit) => self.progress.apply_subgraph_commit(commit),
            Record::Task { path, entry } => {
                self.track_children(&path, &entry);
                self.progress.apply_task_record(path, entry);
            }
            Record::Claim(claim) => {
                if claim.pass_breakpoints {
                    self.progress.pass_all_breakpoints();
                }
                self.steps_used = claim.steps_used;
                self.stop = None;
                self.claim = Some(claim);
            }
            Record::Breakpoint { scope, before } => self.progress.reach_breakpoint(scope, before),
            Record::Stop(stop) => {
                if stop == Stop::Paused {
                    self.progress.report_breakpoints();
                }
                if stop == Stop::Cancelled {
                    self.end_cancelling();
                }
                self.stop = Some(stop);
            }
            Record::Branch(branch) => self.branch = branch,
            Record::Usage { amounts, .. } => {
                for (name, amount) in amounts {
                    let total = self.usage.entry(name).or_default();
                    *total = total.saturating_add(amount);
                }
            }
            Record::Cancel(_) => self.begin_cancelling(),
            Record::Migrated { path, progress } => self.progress.replace_at(&path, progress),
            // It changes only the summary.
            Record::Reported => {}
            Record::Snapshot(snapshot) => *self = snapshot.execution,
            // The reader joins the parts, and applies them as one snapshot.
            Record::Part { .. } => {}
        }
    }

    /// Takes in a commit of the root graph, which becomes the head.
    #[inline]
    pub(crate) fn apply_root_commit(&mut self, number: u64, commit: &Commit) {
        if commit.cause == CommitCause::Step {
            self.steps_used = self.steps_used.saturating_add(1);
        }
        if commit.cause == CommitCause::Input {
            self.end_cancelling();
        }
        if commit.cause != CommitCause::Edit {
            self.step = self.step.saturating_add(1);
            self.progress.clear();
            if !commit.pause_after.is_empty() {
                let hit = BreakpointHit::after(commit.pause_after.clone());
                self.progress.breakpoints.insert(Path::new(), hit);
            }
        }
        self.head = Some(Head {
            id: number,
            parent: self.head.as_ref().map(|head| head.id),
            time: commit.time,
            cause: commit.cause.clone(),
        });
    }

    /// Keeps the list of the children that a cancel has to reach.
    fn track_children(&mut self, path: &Path, record: &TaskRecord) {
        match record {
            TaskRecord::Spawn { child, .. } if !child.is_detached => {
                self.children.insert(child.id.clone(), child.clone());
            }
            TaskRecord::ChildEnded { key, .. } => {
                let task = self.progress.tasks.get(path);
                let wait = task.and_then(|task| task.waits.get(key));
                if let Some(id) = wait.and_then(Wait::child) {
                    self.children.remove(id);
                }
            }
            _ => {}
        }
    }

    fn begin_cancelling(&mut self) {
        self.is_cancelling = true;
        let children = std::mem::take(&mut self.children);
        self.children_to_cancel.extend(children.into_values());
        self.progress.withdraw_waits(&[]);
        // The clean-up must not fail for the supersteps that the cancelled run had used.
        self.steps_used = 0;
    }

    #[inline]
    pub(crate) fn end_cancelling(&mut self) {
        self.is_cancelling = false;
        self.children_to_cancel.clear();
    }
}

impl Progress {
    /// Moves the updates of a subgraph's superstep into the progress of the task that runs it.
    fn apply_subgraph_commit(&mut self, mut commit: Commit) {
        let writes = match commit.writes.take() {
            Some(writes) => writes,
            None => self.finished_writes(&commit.scope),
        };
        self.clear_inside(&commit.scope);
        let task = self.tasks.get_mut(&commit.scope);
        let Some(subgraph) = task.and_then(|task| task.subgraph.as_mut()) else {
            return;
        };
        for write in writes {
            subgraph.add_write(write);
        }
        subgraph.step = subgraph.step.saturating_add(1);
        subgraph.frontier.advance(&commit);
        if !commit.pause_after.is_empty() {
            let hit = BreakpointHit::after(commit.pause_after);
            self.breakpoints.insert(commit.scope, hit);
        }
    }

    /// The writes of the finished tasks of the graph at `scope`, in merge order.
    fn finished_writes(&self, scope: &[u32]) -> Vec<Write> {
        self.tasks_of(scope)
            .filter_map(|(_, task)| task.result.as_ref())
            .flat_map(|result| result.writes.iter().cloned())
            .collect()
    }
}

impl SubgraphProgress {
    /// Combines `write` with the earlier writes to its field. One that sets the field replaces them.
    fn add_write(&mut self, write: Write) {
        let mut writes = self.writes.iter_mut();
        match writes.find(|earlier| earlier.field == write.field) {
            Some(earlier) if write.set.is_none() => earlier.inputs.extend(write.inputs),
            Some(earlier) => *earlier = write,
            None => self.writes.push(write),
        }
    }
}
