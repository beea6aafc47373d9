//! Converts the machine and tasks' results to and from their stored forms.
//!
//! In memory a node is an index into today's graph. In storage it is a name, which stays valid when
//! a deploy adds or reorders nodes.

use super::schedule::Machine;
use super::task::{Task, TaskResult};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::node::{Goto, Jump, Next, NodeId, Payload};
use crate::record::{DueTask, Frontier, JoinName, Name, StoredResult};
use crate::state::State;

impl Machine {
    pub(crate) fn store<S: State>(&self, graph: &Topology<S>) -> Result<Frontier> {
        let mut frontier = Frontier {
            is_cleaning_up: self.is_cleaning_up,
            ..Frontier::default()
        };
        self.store_due(graph, &mut frontier.due)?;
        for (&join, arrived) in &self.arrivals {
            let join = &graph.joins[join as usize];
            for &node in arrived {
                let arrival = (join.name.clone(), graph.node(node).name.clone());
                frontier.arrivals.insert(arrival);
            }
        }
        for &node in &self.deferred {
            frontier.deferred.insert(graph.node(node).name.clone());
        }
        for &exit in &self.exits {
            frontier.exits.push(graph.exit_names()[exit].into());
        }
        Ok(frontier)
    }

    /// Adds the stored form of each due task to `out`.
    #[inline]
    pub(crate) fn store_due<S: State>(
        &self,
        graph: &Topology<S>,
        out: &mut Vec<DueTask>,
    ) -> Result<()> {
        for task in &self.due {
            out.push(store_task(graph, task.node, task.input.as_ref())?);
        }
        Ok(())
    }

    /// Fails if `frontier` names a node, join or exit that `graph` does not have.
    pub(crate) fn load<S: State>(graph: &Topology<S>, frontier: &Frontier) -> Result<Self> {
        let mut machine = Self::default();
        machine.is_cleaning_up = frontier.is_cleaning_up;
        for task in &frontier.due {
            machine.due.push(load_task(graph, task)?);
        }
        for name in &frontier.deferred {
            machine.deferred.insert(graph.find(name)?);
        }
        for name in &frontier.exits {
            machine.exits.push(find_exit(graph, name)?);
        }
        for (join, from) in &frontier.arrivals {
            match find_arrival(graph, join, from) {
                Ok((join, node)) => {
                    machine.arrivals.entry(join).or_default().insert(node);
                }
                // A join that a finished run left half filled may be removed from the graph.
                Err(_) if frontier.due.is_empty() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(machine)
    }
}

impl<S: State> TaskResult<S> {
    pub(crate) fn store(&self, graph: &Topology<S>) -> Result<StoredResult> {
        let mut tasks = Vec::new();
        let mut exits = Vec::new();
        graph.follow(self.node, &self.next, |jump| match jump {
            Jump::Node(to) => tasks.push(store_task(graph, to.index, None)),
            Jump::Send(to, input) => tasks.push(store_task(graph, to.index, Some(input))),
            Jump::Exit(exit) => exits.push(graph.exit_names()[exit.index as usize].into()),
        })?;
        Ok(StoredResult {
            goto: tasks.into_iter().collect::<Result<_>>()?,
            writes: graph.schema.encode_update(&self.update)?,
            exits,
            skips_edges: self.skips_edges,
            ..StoredResult::default()
        })
    }

    /// Loads the result of the task at position `task`, which ran `node`.
    pub(crate) fn load(
        graph: &Topology<S>,
        task: u32,
        node: u32,
        stored: &StoredResult,
    ) -> Result<Self> {
        let id_of = |index| NodeId {
            graph: graph.id,
            index,
        };
        let mut jumps = Vec::new();
        for successor in &stored.goto {
            let successor = load_task(graph, successor)?;
            jumps.push(match successor.input {
                Some(input) => Jump::Send(id_of(successor.node), input),
                None => Jump::Node(id_of(successor.node)),
            });
        }
        for name in &stored.exits {
            jumps.push(Jump::Exit(id_of(find_exit(graph, name)? as u32)));
        }
        Ok(Self {
            task,
            node,
            update: graph.schema.decode_update(&stored.writes)?,
            next: Next::Resolved(Goto(jumps)),
            skips_edges: stored.skips_edges,
        })
    }
}

#[inline]
fn store_task<S: State>(
    graph: &Topology<S>,
    node: u32,
    input: Option<&Payload>,
) -> Result<DueTask> {
    let name = &graph.node(node).name;
    let input = input
        .map(|input| input.encode())
        .transpose()
        .map_err(|error| error.with_subject(format_args!("input of `{name}`")))?;
    Ok(DueTask {
        node: name.clone(),
        input,
    })
}

fn load_task<S: State>(graph: &Topology<S>, stored: &DueTask) -> Result<Task> {
    let node = graph.find(&stored.node)?;
    let (Some(value), Some(definition)) = (&stored.input, &graph.node(node).definition) else {
        return Ok(Task { node, input: None });
    };
    let input = (definition.decode_input)(value).map_err(|error| {
        error
            .with_subject(format_args!("stored input of `{}`", stored.node))
            .with_kind(ErrorKind::Incompatible)
    })?;
    Ok(Task {
        node,
        input: Some(input),
    })
}

fn find_exit<S: State>(graph: &Topology<S>, name: &str) -> Result<usize> {
    let position = graph.exit_names().iter().position(|exit| *exit == name);
    position.ok_or_else(|| Error::incompatible(format!("the graph has no exit `{name}`")))
}

/// The indices of a join and of a node that has arrived at it.
fn find_arrival<S: State>(graph: &Topology<S>, join: &JoinName, from: &Name) -> Result<(u32, u32)> {
    let (to, position) = join;
    let target = graph.node(graph.find(to)?);
    let node = graph.find(from)?;
    match target.incoming_joins.get(*position as usize) {
        Some(&join) if graph.joins[join as usize].from.contains(&node) => Ok((join, node)),
        _ => Err(Error::incompatible(format!(
            "the graph has no join from `{from}` into `{to}`"
        ))),
    }
}
