//! The machine and tasks' results, to and from the forms in which they are stored.

use std::sync::Arc;

use super::{Finished, Machine, Task};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{SubgraphView, Topology};
use crate::node::{Goto, Jump, Next, NodeId, Payload};
use crate::record::{Done, Due, Frontier, JoinName, Name, Progress};
use crate::state::State;

impl<S: State> Topology<S> {
    #[inline]
    fn store_task(&self, node: u32, input: Option<&Payload>) -> Result<Due> {
        let name = &self.node(node).name;
        let input = input.map(|input| input.encode()).transpose();
        Ok(Due {
            node: name.clone(),
            input: input.map_err(|error| error.about(format_args!("input of `{name}`")))?,
        })
    }

    pub(super) fn load_task(&self, due: &Due) -> Result<Task> {
        let node = self.find(&due.node)?;
        let decode = due.input.as_ref().zip(self.node(node).parts.as_ref());
        let input = decode
            .map(|(value, parts)| (parts.decode_input)(value))
            .transpose()
            .map_err(|error| {
                error
                    .about(format_args!("stored input of `{}`", due.node))
                    .with_kind(ErrorKind::Incompatible)
            })?;
        Ok(Task { node, input })
    }

    fn load_exit(&self, name: &str) -> Result<usize> {
        let found = self.exit_names().iter().position(|exit| *exit == name);
        found.ok_or_else(|| Error::incompatible(format!("the graph has no exit `{name}`")))
    }

    fn load_arrival(&self, (to, position): &JoinName, from: &Name) -> Result<(u32, u32)> {
        let (join, node) = (
            self.node(self.find(to)?).joined_by.get(*position as usize),
            self.find(from)?,
        );
        let join = join.filter(|&&join| self.joins[join as usize].from.contains(&node));
        let gone =
            || Error::incompatible(format!("the graph has no join from `{from}` into `{to}`"));
        Ok((*join.ok_or_else(gone)?, node))
    }
}

impl Machine {
    #[inline]
    pub(crate) fn store_due<S: State>(
        &self,
        graph: &Topology<S>,
        due: &mut Vec<Due>,
    ) -> Result<()> {
        for task in &self.due {
            due.push(graph.store_task(task.node, task.input.as_ref())?);
        }
        Ok(())
    }

    pub(crate) fn store<S: State>(&self, graph: &Topology<S>) -> Result<Frontier> {
        let name = |node: &u32| graph.node(*node).name.clone();
        let arrivals = self.arrivals.iter().flat_map(|(&join, arrived)| {
            arrived
                .iter()
                .map(move |node| (graph.joins[join as usize].name.clone(), name(node)))
        });
        let mut due = Vec::new();
        self.store_due(graph, &mut due)?;
        Ok(Frontier {
            due,
            arrivals: arrivals.collect(),
            deferred: self.deferred.iter().map(name).collect(),
            exits: self
                .exits
                .iter()
                .map(|&exit| graph.exit_names()[exit].into())
                .collect(),
        })
    }

    pub(crate) fn load<S: State>(graph: &Topology<S>, frontier: &Frontier) -> Result<Self> {
        let mut machine = Self {
            due: frontier
                .due
                .iter()
                .map(|due| graph.load_task(due))
                .collect::<Result<_>>()?,
            deferred: frontier
                .deferred
                .iter()
                .map(|node| graph.find(node))
                .collect::<Result<_>>()?,
            exits: frontier
                .exits
                .iter()
                .map(|exit| graph.load_exit(exit))
                .collect::<Result<_>>()?,
            ..Self::default()
        };
        for (join, from) in &frontier.arrivals {
            match graph.load_arrival(join, from) {
                Ok((join, node)) => _ = machine.arrivals.entry(join).or_default().insert(node),
                // What a finished run left half filled must not bind later versions of the graph.
                Err(_) if frontier.due.is_empty() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(machine)
    }

    /// Adds the subgraphs that are under way among the due tasks to `found`.
    pub(crate) fn inspect<S: State>(
        &self,
        graph: &Topology<S>,
        state: &Arc<S>,
        (scope, prefix): (&[u32], &str),
        progress: &Progress,
        found: &mut Vec<SubgraphView>,
    ) -> Result<()> {
        for (index, task) in (0..).zip(&self.due) {
            let node = graph.node(task.node);
            if let Some(subgraph) = node.nested() {
                let (path, name) = ([scope, &[index]].concat(), format!("{prefix}{}", node.name));
                subgraph.inspect(state, (&path, &name), progress, found)?;
            }
        }
        Ok(())
    }
}

impl<S: State> Finished<S> {
    pub(crate) fn store(&self, graph: &Topology<S>) -> Result<Done> {
        let (mut goto, mut exits) = (Vec::new(), Vec::new());
        graph.follow(self.node, &self.next, |jump| match jump {
            Jump::Node(to) => goto.push(graph.store_task(to.index, None)),
            Jump::Send(to, input) => goto.push(graph.store_task(to.index, Some(input))),
            Jump::Exit(exit) => exits.push(graph.exit_names()[exit.index as usize].into()),
        })?;
        let goto = goto.into_iter().collect::<Result<_>>()?;
        Ok(Done {
            writes: graph.schema.encode_update(&self.update)?,
            goto,
            exits,
            handled: self.handled,
        })
    }

    pub(crate) fn load(graph: &Topology<S>, task: u32, node: u32, done: &Done) -> Result<Self> {
        let id = |index| NodeId {
            graph: graph.id,
            index,
        };
        let tasks = done.goto.iter().map(|due| match graph.load_task(due)? {
            Task {
                node,
                input: Some(input),
            } => Ok(Jump::Send(id(node), input)),
            Task { node, input: None } => Ok(Jump::Node(id(node))),
        });
        let exits = done
            .exits
            .iter()
            .map(|exit| Ok(Jump::Exit(id(graph.load_exit(exit)? as u32))));
        let next = Next::Settled(Goto(tasks.chain(exits).collect::<Result<_>>()?));
        Ok(Self {
            task,
            node,
            update: graph.schema.decode_update(&done.writes)?,
            next,
            handled: done.handled,
        })
    }
}
