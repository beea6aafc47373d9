//! Which tasks of a superstep have to run, and how it ends if not all of them finish.

use super::schedule::Machine;
use super::task::{TaskOutcome, TaskResult};
use crate::error::{Error, Result};
use crate::graph::Topology;
use crate::node::Pause;
use crate::record::Progress;
use crate::state::State;

/// What has become of the tasks of the superstep that is under way.
///
/// The driver owns one and adds each task's outcome as it arrives. The conclusion never depends on
/// the order of arrival: results are sorted by position, a failure outweighs a pause, a drain outweighs
/// a wait, and of several failures the one with the lowest position is reported.
pub(crate) struct Superstep<S: State> {
    /// The results so far. They stay here when the superstep pauses, so that it can go on.
    pub results: Vec<TaskResult<S>>,
    pause: Option<Pause>,
    failure: Option<TaskFailure>,
}

struct TaskFailure {
    task: u32,
    error: Error,
}

impl<S: State> Superstep<S> {
    pub(crate) fn new() -> Self {
        Self {
            results: Vec::new(),
            pause: None,
            failure: None,
        }
    }

    /// Takes up what earlier runs recorded for the graph at `scope`, and returns the positions of the
    /// tasks that still have to run.
    ///
    /// A task with a result never runs again. A *parked* task, none of whose waits has ended since it
    /// paused, would only come back to the same wait. So it is left out too, unless `rerun_parked` is set.
    pub(crate) fn resume(
        &mut self,
        graph: &Topology<S>,
        machine: &Machine,
        progress: &Progress,
        scope: &[u32],
        rerun_parked: bool,
    ) -> Result<Vec<u32>> {
        let mut must_run = vec![true; machine.due.len()];
        for result in &self.results {
            must_run[result.task as usize] = false;
        }
        for (task, recorded) in progress.tasks_of(scope) {
            let position = task as usize;
            if must_run.get(position) != Some(&true) {
                continue;
            }
            if let Some(stored) = &recorded.result {
                let node = machine.due[position].node;
                self.results
                    .push(TaskResult::load(graph, task, node, stored)?);
                must_run[position] = false;
            } else if recorded.parked && !rerun_parked {
                self.add(task, TaskOutcome::Paused(Pause::Waiting));
                must_run[position] = false;
            }
        }
        let positions = 0..must_run.len() as u32;
        Ok(positions.filter(|&task| must_run[task as usize]).collect())
    }

    pub(crate) fn add(&mut self, task: u32, outcome: TaskOutcome<S>) {
        match outcome {
            TaskOutcome::Finished(result) => self.results.push(result),
            TaskOutcome::Paused(pause) => self.pause = self.pause.max(Some(pause)),
            TaskOutcome::Skipped => self.pause = self.pause.max(Some(Pause::Drained)),
            TaskOutcome::Failed(error) => {
                if self.failure.as_ref().is_none_or(|first| task < first.task) {
                    self.failure = Some(TaskFailure { task, error });
                }
            }
        }
    }

    /// Says how the superstep ends, once no task is running. `Ok(None)` means that every task has
    /// finished, and that `results` is ready to be committed.
    pub(crate) fn conclude(&mut self) -> Result<Option<Pause>> {
        self.results.sort_unstable_by_key(|result| result.task);
        let pause = self.pause.take();
        match self.failure.take() {
            Some(failure) => Err(failure.error),
            None => Ok(pause),
        }
    }
}
