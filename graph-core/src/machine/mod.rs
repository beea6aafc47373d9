//! The rules of a superstep. Nothing here waits, reads a clock or does I/O.

mod gate;
mod stored;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::node::{Jump, Next, Payload};
use crate::record::Mark;
use crate::state::{OpLog, State};
pub(crate) use gate::{Breakpoints, Verdict};
pub(crate) use upgrade::upgrade;

#[derive(Clone)]
pub(crate) struct Task {
    pub node: u32,
    pub input: Option<Payload>,
}

/// A task's result.
pub(crate) struct Finished<S: State> {
    /// Its position among the due tasks.
    pub task: u32,
    pub node: u32,
    pub update: S::Update,
    pub next: Next,
    /// The node failed and `next` is its handler, so its own edges do not apply.
    pub handled: bool,
}

impl<S: State> Finished<S> {
    /// An update that stands for a lone task of `node`.
    pub(crate) fn lone(node: u32, update: S::Update) -> Self {
        Self {
            task: 0,
            node,
            update,
            next: Next::Edges,
            handled: false,
        }
    }
}

/// What is to run: the due tasks, and all that waits to become due.
#[derive(Clone, Default)]
pub(crate) struct Machine {
    /// In merge order: nodes by name, then sent tasks as they were sent.
    pub due: Vec<Task>,
    /// The nodes that have arrived at each join.
    pub arrivals: BTreeMap<u32, BTreeSet<u32>>,
    pub deferred: BTreeSet<u32>,
    pub exits: Vec<usize>,
    /// The node whose update or router was last at work, for errors and panics.
    pub blame: u32,
    /// Nodes that the superstep being committed has yielded by name.
    named: Vec<u32>,
}

/// What a commit did, for its record.
#[derive(Default)]
pub(crate) struct Trace {
    /// `None` in a subgraph.
    pub ops: Option<OpLog>,
    pub marks: Vec<Mark>,
}

impl Machine {
    /// Merges the results, which are in the order of their tasks, and works out the next superstep.
    ///
    /// After an error, the state and the machine are of no further use.
    #[inline(always)]
    pub(crate) fn commit<S: State>(
        &mut self,
        graph: &Topology<S>,
        state: &mut S,
        results: &mut [Finished<S>],
        mut trace: Option<&mut Trace>,
    ) -> Result<()> {
        self.due.clear();
        self.exits.clear();
        if let [lone] = results {
            self.merge(graph, state, lone, trace.as_deref_mut())?;
            self.route(graph, state, lone, trace.as_deref_mut())?;
        } else {
            self.commit_parallel(graph, state, results, trace.as_deref_mut())?;
        }
        self.schedule(graph, trace);
        Ok(())
    }

    fn commit_parallel<S: State>(
        &mut self,
        graph: &Topology<S>,
        state: &mut S,
        results: &mut [Finished<S>],
        mut trace: Option<&mut Trace>,
    ) -> Result<()> {
        if let Some((field, a, b)) = graph
            .schema
            .conflict(results.iter().map(|result| &result.update))
        {
            self.blame = results[b].node;
            let other = &graph.node(results[a].node).name;
            let message = format!(
                "field `{field}` is also replaced by `{other}` in this superstep; give it a reducer"
            );
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        for result in results.iter() {
            self.blame = result.node;
            let mut route = |state: &S| self.route(graph, state, result, trace.as_deref_mut());
            // A router sees its own task's update only. Undoing it costs less than a copy of the state.
            if graph.node(result.node).branches.is_empty() {
                route(state)?;
            } else {
                graph.schema.preview(state, &result.update, route)??;
            }
        }
        results
            .iter_mut()
            .try_for_each(|result| self.merge(graph, state, result, trace.as_deref_mut()))
    }

    #[inline]
    pub(crate) fn merge<S: State>(
        &mut self,
        graph: &Topology<S>,
        state: &mut S,
        result: &mut Finished<S>,
        trace: Option<&mut Trace>,
    ) -> Result<()> {
        self.blame = result.node;
        let mut ops = trace.and_then(|trace| trace.ops.as_mut());
        if let Some(ops) = &mut ops {
            ops.task = result.task;
        }
        graph.schema.apply(state, &mut result.update, ops)
    }

    #[inline]
    fn route<S: State>(
        &mut self,
        graph: &Topology<S>,
        state: &S,
        result: &Finished<S>,
        mut trace: Option<&mut Trace>,
    ) -> Result<()> {
        let mut take = |jump: &Jump| match jump {
            Jump::Node(to) => self.named.push(to.index),
            Jump::Send(to, input) => self.due.push(Task {
                node: to.index,
                input: Some(input.clone()),
            }),
            Jump::Exit(exit) => self.exits.push(exit.index as usize),
        };
        graph.follow(result.node, &result.next, &mut take)?;
        if result.handled {
            return Ok(());
        }
        let node = graph.node(result.node);
        node.edges.0.iter().for_each(&mut take);
        for branch in &node.branches {
            graph.resolve(
                &(branch.router)(state),
                &branch.routes,
                &branch.may_go,
                &mut take,
            )?;
        }
        for &index in &node.arrives_at {
            let (join, arrived) = (
                &graph.joins[index as usize],
                self.arrivals.entry(index).or_default(),
            );
            if arrived.insert(result.node) {
                note(&mut trace, || {
                    Mark::Arrived(join.name.clone(), node.name.clone())
                });
            }
            if arrived.len() == join.from.len() {
                self.named.push(join.to);
            }
        }
        Ok(())
    }

    /// Turns the yielded names into due tasks, ahead of the sent ones.
    #[inline]
    fn schedule<S: State>(&mut self, graph: &Topology<S>, mut trace: Option<&mut Trace>) {
        if !self.exits.is_empty() {
            self.due.clear();
            self.named.clear();
            for &exit in &self.exits {
                note(&mut trace, || Mark::Exited(graph.exit_names()[exit].into()));
            }
            return;
        }
        // One plain successor is the common case.
        if let ([node], []) = (&self.named[..], &self.due[..])
            && !graph.node(*node).deferred
            && graph.node(*node).joined_by.is_empty()
        {
            self.due.push(Task {
                node: *node,
                input: None,
            });
            return self.named.clear();
        }
        self.named.retain(|&index| {
            let node = graph.node(index);
            if node.deferred && self.deferred.insert(index) {
                note(&mut trace, || Mark::Deferred(node.name.clone()));
            }
            !node.deferred
        });
        if self.named.is_empty() && self.due.is_empty() && !self.deferred.is_empty() {
            self.named.extend(std::mem::take(&mut self.deferred));
            note(&mut trace, || Mark::Released);
        }
        if self.named.len() > 1 {
            self.named
                .sort_unstable_by_key(|&index| graph.node(index).rank);
            self.named.dedup();
        }
        let sent = self.due.len();
        for &node in &self.named {
            for index in &graph.node(node).joined_by {
                let join = &graph.joins[*index as usize];
                if self
                    .arrivals
                    .get(index)
                    .is_some_and(|arrived| arrived.len() == join.from.len())
                {
                    self.arrivals.remove(index);
                    note(&mut trace, || Mark::Emptied(join.name.clone()));
                }
            }
            self.due.push(Task { node, input: None });
        }
        if sent > 0 {
            self.due.rotate_left(sent);
        }
        self.named.clear();
    }
}

#[inline]
fn note(trace: &mut Option<&mut Trace>, mark: impl FnOnce() -> Mark) {
    if let Some(trace) = trace {
        trace.marks.push(mark());
    }
}
