//! Fits the work that an earlier version of the program left unfinished to today's graph.
//!
//! A node that was renamed is found by its alias and gets its new name. Stored inputs, updates,
//! step results and answers go through the state's migrations. Whatever still does not fit is an
//! error, which the caller reports before it writes anything.

use super::schedule::Machine;
use super::task::TaskResult;
use crate::error::{Error, Result};
use crate::graph::Topology;
use crate::record::{DueTask, Frontier, Name, Progress};
use crate::state::{Migration, State};

/// Upgrades the `frontier` and `progress` that the graph at `scope` stored when its state had
/// `version`, and returns the machine that they describe.
pub(crate) fn upgrade<S: State>(
    graph: &Topology<S>,
    version: u32,
    scope: &[u32],
    frontier: &mut Frontier,
    progress: &mut Progress,
) -> Result<Machine> {
    let upgrader = Upgrader {
        graph,
        version,
        migrations: graph.schema.migrations_since(version)?,
    };
    let machine = upgrader.upgrade_frontier(frontier)?;
    if let Some(hit) = progress.breakpoints.get_mut(scope) {
        for name in hit.before.iter_mut().chain(&mut hit.after) {
            // A node that has already run may be gone from the graph. It keeps its old name.
            if let Ok(current) = upgrader.current_name(name) {
                *name = current;
            }
        }
    }

    let begun: Vec<u32> = progress.tasks_of(scope).map(|(task, _)| task).collect();
    for task in begun {
        let Some(due) = machine.due.get(task as usize) else {
            return Err(Error::damaged("a task that is not due has progress"));
        };
        upgrader
            .upgrade_task(scope, task, due.node, progress)
            .map_err(|error| {
                error.with_subject(format_args!("in `{}`", graph.node(due.node).name))
            })?;
    }
    Ok(machine)
}

struct Upgrader<'a, S: State> {
    graph: &'a Topology<S>,
    /// The version at which the work was stored.
    version: u32,
    /// The migrations that lead from that version to today's.
    migrations: &'a [Migration],
}

impl<S: State> Upgrader<'_, S> {
    fn upgrade_frontier(&self, frontier: &mut Frontier) -> Result<Machine> {
        for task in &mut frontier.due {
            self.upgrade_due_task(task)?;
        }
        let machine = Machine::load(self.graph, frontier)?;
        // Storing the machine again gives joins and deferred nodes their current names. The due
        // tasks are kept as they are, since encoding an input again may give other bytes.
        let mut renamed = machine.store(self.graph)?;
        renamed.due = std::mem::take(&mut frontier.due);
        *frontier = renamed;
        Ok(machine)
    }

    fn upgrade_due_task(&self, task: &mut DueTask) -> Result<()> {
        task.node = self.current_name(&task.node)?;
        for migration in self.migrations {
            migration.apply_to_due(task)?;
        }
        Ok(())
    }

    /// Upgrades what the task at position `task`, which runs the node `node_index`, has recorded.
    fn upgrade_task(
        &self,
        scope: &[u32],
        task: u32,
        node_index: u32,
        progress: &mut Progress,
    ) -> Result<()> {
        let node = self.graph.node(node_index);
        let path = [scope, &[task]].concat();
        let recorded = progress.tasks.entry(path.clone()).or_default();
        for migration in self.migrations {
            migration.apply_to_task(&node.name, recorded)?;
        }
        if let Some(result) = &mut recorded.result {
            let schema = &self.graph.schema;
            schema.upgrade_writes(self.version, &mut result.writes)?;
            for successor in &mut result.goto {
                self.upgrade_due_task(successor)?;
            }
            // Loading it proves that it fits.
            TaskResult::load(self.graph, task, node_index, result)?;
        }
        if recorded.subgraph.is_none() {
            return Ok(());
        }
        match node.as_subgraph() {
            Some(subgraph) => subgraph.upgrade(&path, progress),
            None => Err(Error::incompatible(
                "it was a subgraph when the thread stopped",
            )),
        }
    }

    fn current_name(&self, stored: &str) -> Result<Name> {
        let node = self.graph.find(stored)?;
        Ok(self.graph.node(node).name.clone())
    }
}
