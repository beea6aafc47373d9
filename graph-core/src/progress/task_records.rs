//! How each record of a task changes that task's progress.

use crate::record::{Call, Path, Progress, SubgraphProgress, TaskProgress, TaskRecord, Wait};
use crate::value::Value;

/// How many reasons for refused signals a task keeps.
const MAX_REFUSALS_KEPT: usize = 16;

impl TaskRecord {
    /// The name and number of the last signal that this record takes from the inbox.
    pub(crate) fn last_signal_taken(&self) -> Option<(&str, u64)> {
        match self {
            Self::Received { signal, .. } => Some((&signal.name, signal.number)),
            Self::Took { name, last, .. } if *last > 0 => Some((name, *last)),
            _ => None,
        }
    }
}

impl Progress {
    pub(super) fn apply_task_record(&mut self, path: Path, record: TaskRecord) {
        self.change_other_tasks(&path, &record);
        self.tasks.entry(path).or_default().apply(record);
    }

    /// What a record of the task at `path` means for the tasks inside it and around it.
    fn change_other_tasks(&mut self, path: &[u32], record: &TaskRecord) {
        match record {
            TaskRecord::Done(_) | TaskRecord::Enter { .. } => self.clear_inside(path),
            TaskRecord::FailureStands { key, .. } => {
                // A call that has failed for good never goes on, so its questions go too.
                if let Some(call) = self.call_path(path, key) {
                    self.replace_at(&call, Self::default());
                }
            }
            TaskRecord::Unwinding(_) => self.withdraw_waits(path),
            TaskRecord::Answer { .. }
            | TaskRecord::Received { .. }
            | TaskRecord::ChildEnded { .. }
            | TaskRecord::FailureCleared { .. } => {
                // A task is reached only through those around it, which may have waits of their own.
                for length in 1..=path.len() {
                    if let Some(task) = self.tasks.get_mut(&path[..length]) {
                        task.parked = false;
                    }
                }
            }
            _ => {}
        }
    }

    /// The path under which the graph runs that the task at `path` has called with `key`.
    fn call_path(&self, path: &[u32], key: &str) -> Option<Path> {
        let call = self.tasks.get(path)?.calls.get(key)?;
        Some([path, &[call.position]].concat())
    }
}

impl TaskProgress {
    fn apply(&mut self, record: TaskRecord) {
        match record {
            TaskRecord::Done(result) => {
                // A finished task never runs again, so its steps and answers are of no more use.
                *self = Self {
                    result: Some(result),
                    ..Self::default()
                };
            }
            TaskRecord::Step { key, value, .. } | TaskRecord::Took { key, value, .. } => {
                self.step_attempts.remove(&key);
                self.steps.insert(key, value);
            }
            TaskRecord::Failed { key, attempts } => match key {
                Some(key) => {
                    self.step_attempts.insert(key, attempts);
                }
                None => self.attempts = attempts,
            },
            TaskRecord::FailureStands { key, error } => {
                self.failures.insert(key, error);
            }
            TaskRecord::FailureCleared { key } => {
                self.failures.remove(&key);
                self.may_diverge = true;
                if let Some(call) = self.calls.get_mut(&key) {
                    call.restarts = call.restarts.saturating_add(1);
                }
            }
            TaskRecord::Wait { key, wait } => {
                self.waits.insert(key, *wait);
                self.parked = true;
            }
            TaskRecord::Answer { key, value } => {
                if let Some(wait) = self.end_wait(&key) {
                    wait.answer = value.or_else(|| wait.default_answer());
                }
            }
            TaskRecord::Received { key, signal } => {
                if let Some(wait) = self.end_wait(&key) {
                    wait.answer = Some(signal.value);
                    wait.is_unchecked = signal.is_unchecked;
                }
            }
            TaskRecord::ChildEnded { key, ending } => {
                if let Some(wait) = self.end_wait(&key) {
                    wait.answer = Some(Value::unit());
                    wait.ending = Some(ending);
                }
            }
            TaskRecord::Refused { key, reason } => {
                self.waits.remove(&key);
                if self.refused_signals.len() == MAX_REFUSALS_KEPT {
                    self.refused_signals.remove(0);
                }
                self.refused_signals.push(reason);
            }
            TaskRecord::Enter { version, values } => {
                self.calls.clear();
                self.subgraph = Some(Box::new(SubgraphProgress {
                    version,
                    start: values,
                    ..SubgraphProgress::default()
                }));
            }
            TaskRecord::CleansUp => {
                if let Some(subgraph) = &mut self.subgraph {
                    subgraph.cleans_up = true;
                }
            }
            TaskRecord::Call { key, graph } => {
                let position = self.calls.len() as u32;
                self.calls.entry(key).or_insert(Call {
                    position,
                    graph,
                    restarts: 0,
                });
            }
            TaskRecord::Spawn { key, child } => {
                self.children.insert(key, child);
            }
            TaskRecord::UndoArmed { key } => {
                self.undos.insert(key, self.undos_armed);
                self.undos_armed = self.undos_armed.saturating_add(1);
            }
            TaskRecord::UndoDisarmed { key } => {
                self.undos.remove(&key);
            }
            TaskRecord::Unwinding(error) => self.unwinding = Some(error),
        }
    }

    /// Withdraws the other alternatives of the wait's `first`, and returns the wait for its answer.
    fn end_wait(&mut self, key: &str) -> Option<&mut Wait> {
        if let Some(group) = self.waits.get(key)?.group.clone() {
            let losers: Vec<String> = self
                .waits_at(&group)
                .filter(|(other, _)| *other != key)
                .map(|(other, _)| other.into())
                .collect();
            for loser in losers {
                self.waits.remove(&loser);
            }
        }
        self.waits.get_mut(key)
    }
}
