//! Fits a superstep that an earlier version of the program left unfinished to today's graph.

use super::{Finished, Machine};
use crate::error::{Error, Result};
use crate::graph::Topology;
use crate::record::{Due, Frontier, Name, Progress};
use crate::state::State;

/// Renames and migrates all that the graph at `scope` stored at `version`, and checks that it fits.
pub(crate) fn upgrade<S: State>(
    graph: &Topology<S>,
    version: u32,
    scope: &[u32],
    frontier: &mut Frontier,
    progress: &mut Progress,
) -> Result<Machine> {
    let migrations = graph.schema.migrations_since(version)?;
    let rename = |name: &mut Name| {
        graph
            .find(name)
            .map(|node| *name = graph.node(node).name.clone())
    };
    let upgrade_due = |due: &mut Due| {
        rename(&mut due.node)?;
        migrations
            .iter()
            .try_for_each(|migration| migration.apply_to_due(due))
    };
    frontier.due.iter_mut().try_for_each(upgrade_due)?;
    let machine = Machine::load(graph, frontier)?;
    let renamed = machine.store(graph)?;
    *frontier = Frontier {
        due: std::mem::take(&mut frontier.due),
        ..renamed
    };
    if let Some(gate) = progress.gates.get_mut(scope) {
        // A node that has run and is gone since can stay in the list.
        gate.before
            .iter_mut()
            .chain(&mut gate.after)
            .for_each(|name| _ = rename(name));
    }

    let started: Vec<_> = progress.tasks_of(scope).map(|(index, _)| index).collect();
    for index in started {
        let path = [scope, &[index]].concat();
        let (Some(due), Some(task)) = (
            machine.due.get(index as usize),
            progress.tasks.get_mut(&path),
        ) else {
            return Err(Error::damaged("a task that is not due has progress"));
        };
        let node = graph.node(due.node);
        let mut fit = || {
            migrations
                .iter()
                .try_for_each(|migration| migration.apply_to_task(&node.name, task))?;
            if let Some(done) = &mut task.done {
                graph.schema.upgrade_writes(version, &mut done.writes)?;
                done.goto.iter_mut().try_for_each(upgrade_due)?;
                Finished::load(graph, index, due.node, done)?;
            }
            Ok(task.subgraph.is_some())
        };
        let fitted = fit().and_then(|entered| match node.nested() {
            Some(subgraph) if entered => subgraph.upgrade(&path, progress),
            None if entered => Err(Error::incompatible(
                "it was a subgraph when the thread stopped",
            )),
            _ => Ok(()),
        });
        fitted.map_err(|error| error.about(format_args!("in `{}`", node.name)))?;
    }
    Ok(machine)
}
