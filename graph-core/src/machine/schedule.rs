//! Merges a superstep's results into the state, and works out which tasks follow.

use std::collections::{BTreeMap, BTreeSet};

use super::task::{Task, TaskResult};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::node::Jump;
use crate::record::FrontierChange;
use crate::state::{OpLog, State};

/// The work that one graph has ahead of it: the due tasks, and all that waits to become due.
///
/// A driver owns one, and calls [`commit`](Self::commit) at the end of each superstep. The graph
/// and the state are lent for the call. What must stay true: the same results give the same state
/// and the same due tasks, in whatever order their tasks finished.
///
/// Nodes and joins are referred to by their index in the graph. Their names appear only in the
/// stored form, [`Frontier`](crate::record::Frontier).
#[derive(Clone, Default)]
pub(crate) struct Machine {
    /// The tasks of the next superstep, in the order in which their updates will merge: first those
    /// that came by an edge, sorted by node name, then those of fan-outs, as they were sent.
    pub due: Vec<Task>,
    /// For each join, the nodes that have arrived at it.
    pub arrivals: BTreeMap<u32, BTreeSet<u32>>,
    /// The nodes that become due when no other task is.
    pub deferred: BTreeSet<u32>,
    /// The exits by which the last superstep left this subgraph.
    pub exits: Vec<usize>,
    /// The graph was cancelled, and the due tasks are those of its clean-up.
    pub is_cleaning_up: bool,
    /// The node whose update or router was last at work. An error or panic in a commit names it.
    pub current_node: u32,
    /// The nodes that edges and routes have led to so far, in the commit that is under way. It is
    /// empty between commits, and a field only so that its allocation is reused.
    triggered: Vec<u32>,
}

/// What a commit has changed, from which the driver makes the commit's record. A run that records
/// nothing passes none.
#[derive(Default)]
pub(crate) struct ChangeLog {
    /// The operations on the state's fields. A subgraph does not log them.
    pub ops: Option<OpLog>,
    pub frontier: Vec<FrontierChange>,
}

impl Machine {
    /// Merges `results` into `state`, and replaces the due tasks with their successors.
    ///
    /// The results must be in the order of their tasks, and their updates are moved out. After an
    /// error the state and the machine are half changed, and must be thrown away.
    #[inline(always)]
    pub(crate) fn commit<S: State>(
        &mut self,
        graph: &Topology<S>,
        state: &mut S,
        results: &mut [TaskResult<S>],
        mut log: Option<&mut ChangeLog>,
    ) -> Result<()> {
        self.due.clear();
        self.exits.clear();
        if let [only] = results {
            self.merge(graph, state, only, log.as_deref_mut())?;
            self.route(graph, state, only, log.as_deref_mut())?;
        } else {
            self.commit_parallel(graph, state, results, log.as_deref_mut())?;
        }
        self.schedule(graph, log);
        Ok(())
    }

    /// Routes every result before it merges any, because a router may see only the update of its own
    /// task.
    fn commit_parallel<S: State>(
        &mut self,
        graph: &Topology<S>,
        state: &mut S,
        results: &mut [TaskResult<S>],
        mut log: Option<&mut ChangeLog>,
    ) -> Result<()> {
        self.check_conflicts(graph, results)?;
        for result in results.iter() {
            self.current_node = result.node;
            if graph.node(result.node).branches.is_empty() {
                self.route(graph, state, result, log.as_deref_mut())?;
            } else {
                // Applying the update and taking it back costs less than a copy of the state.
                let routed = graph.schema.preview(state, &result.update, |state| {
                    self.route(graph, state, result, log.as_deref_mut())
                })?;
                routed?;
            }
        }
        for result in results {
            self.merge(graph, state, result, log.as_deref_mut())?;
        }
        Ok(())
    }

    /// Fails if two tasks replace the same field, since neither has a better right to it.
    fn check_conflicts<S: State>(
        &mut self,
        graph: &Topology<S>,
        results: &[TaskResult<S>],
    ) -> Result<()> {
        let updates = results.iter().map(|result| &result.update);
        let Some((field, first, second)) = graph.schema.find_conflict(updates) else {
            return Ok(());
        };
        self.current_node = results[second].node;
        let other = &graph.node(results[first].node).name;
        let message = format!(
            "field `{field}` is also replaced by `{other}` in this superstep; give it a reducer"
        );
        Err(Error::new(ErrorKind::Conflict, message))
    }

    /// Moves one result's update into the state, through the reducers. It leaves the due tasks alone.
    #[inline]
    pub(crate) fn merge<S: State>(
        &mut self,
        graph: &Topology<S>,
        state: &mut S,
        result: &mut TaskResult<S>,
        log: Option<&mut ChangeLog>,
    ) -> Result<()> {
        self.current_node = result.node;
        let mut ops = log.and_then(|log| log.ops.as_mut());
        if let Some(ops) = &mut ops {
            ops.task = result.task;
        }
        graph.schema.apply(state, &mut result.update, ops)
    }

    /// Collects one result's successors: those that the node chose, then those of its edges, its
    /// conditional edges and its joins.
    #[inline]
    fn route<S: State>(
        &mut self,
        graph: &Topology<S>,
        state: &S,
        result: &TaskResult<S>,
        mut log: Option<&mut ChangeLog>,
    ) -> Result<()> {
        graph.follow(result.node, &result.next, |jump| self.add_successor(jump))?;
        if result.skips_edges {
            return Ok(());
        }
        let node = graph.node(result.node);
        for jump in &node.edges.0 {
            self.add_successor(jump);
        }
        for branch in &node.branches {
            let choice = (branch.router)(state);
            graph.resolve(&choice, &branch.routes, &branch.may_go, |jump| {
                self.add_successor(jump);
            })?;
        }
        for &join in &node.outgoing_joins {
            self.arrive(graph, join, result.node, log.as_deref_mut());
        }
        Ok(())
    }

    #[inline]
    fn add_successor(&mut self, jump: &Jump) {
        match jump {
            Jump::Node(to) => self.triggered.push(to.index),
            // Sent tasks are neither deduplicated nor deferred, so they are due at once.
            Jump::Send(to, input) => self.due.push(Task {
                node: to.index,
                input: Some(input.clone()),
            }),
            Jump::Exit(exit) => self.exits.push(exit.index as usize),
        }
    }

    /// Notes that `node` has arrived at a join. The last arrival triggers the join's target.
    fn arrive<S: State>(
        &mut self,
        graph: &Topology<S>,
        join_index: u32,
        node: u32,
        log: Option<&mut ChangeLog>,
    ) {
        let join = &graph.joins[join_index as usize];
        let arrived = self.arrivals.entry(join_index).or_default();
        let is_new = arrived.insert(node);
        if is_new && let Some(log) = log {
            let name = graph.node(node).name.clone();
            log.frontier
                .push(FrontierChange::Arrived(join.name.clone(), name));
        }
        if arrived.len() == join.from.len() {
            self.triggered.push(join.to);
        }
    }

    /// Turns the triggered nodes into due tasks. On entry, `due` holds only the sent tasks.
    #[inline]
    fn schedule<S: State>(&mut self, graph: &Topology<S>, mut log: Option<&mut ChangeLog>) {
        if !self.exits.is_empty() {
            self.leave_by_exits(graph, log);
        } else if let Some(node) = self.only_plain_successor(graph) {
            self.due.push(Task { node, input: None });
        } else {
            self.defer_or_release(graph, log.as_deref_mut());
            self.make_triggered_due(graph, log);
        }
        self.triggered.clear();
    }

    /// The usual case, which needs no sorting: one successor that is neither deferred nor joined.
    #[inline]
    fn only_plain_successor<S: State>(&self, graph: &Topology<S>) -> Option<u32> {
        let [index] = self.triggered[..] else {
            return None;
        };
        let node = graph.node(index);
        (self.due.is_empty() && !node.deferred && node.incoming_joins.is_empty()).then_some(index)
    }

    /// An exit ends the subgraph, whatever else its last superstep has led to.
    fn leave_by_exits<S: State>(&mut self, graph: &Topology<S>, log: Option<&mut ChangeLog>) {
        self.due.clear();
        if let Some(log) = log {
            for &exit in &self.exits {
                let name = graph.exit_names()[exit].into();
                log.frontier.push(FrontierChange::Exited(name));
            }
        }
    }

    /// Sets the triggered nodes that are deferred aside. If that leaves nothing to do, it triggers
    /// all that have been set aside so far.
    fn defer_or_release<S: State>(&mut self, graph: &Topology<S>, mut log: Option<&mut ChangeLog>) {
        for &index in &self.triggered {
            let node = graph.node(index);
            if !node.deferred {
                continue;
            }
            let is_new = self.deferred.insert(index);
            if is_new && let Some(log) = &mut log {
                log.frontier
                    .push(FrontierChange::Deferred(node.name.clone()));
            }
        }
        self.triggered.retain(|&index| !graph.node(index).deferred);
        if self.triggered.is_empty() && self.due.is_empty() && !self.deferred.is_empty() {
            self.triggered.extend(std::mem::take(&mut self.deferred));
            if let Some(log) = log {
                log.frontier.push(FrontierChange::Released);
            }
        }
    }

    /// Gives each triggered node one task, however many edges led to it, ahead of the sent tasks.
    fn make_triggered_due<S: State>(
        &mut self,
        graph: &Topology<S>,
        mut log: Option<&mut ChangeLog>,
    ) {
        // The rank is the node's place in the order of names.
        self.triggered
            .sort_unstable_by_key(|&index| graph.node(index).rank);
        self.triggered.dedup();
        let sent_count = self.due.len();
        for &node in &self.triggered {
            self.due.push(Task { node, input: None });
            // The node is about to run, so the full joins that lead to it begin to fill anew.
            for index in &graph.node(node).incoming_joins {
                let join = &graph.joins[*index as usize];
                if self.arrivals.get(index).map(BTreeSet::len) != Some(join.from.len()) {
                    continue;
                }
                self.arrivals.remove(index);
                if let Some(log) = &mut log {
                    log.frontier
                        .push(FrontierChange::Emptied(join.name.clone()));
                }
            }
        }
        // The sent tasks were there first, and move behind the others.
        self.due.rotate_left(sent_count);
    }
}
