//! Whether the next superstep may begin.

use std::collections::BTreeSet;

use super::schedule::Machine;
use crate::graph::Topology;
use crate::record::{BreakpointHit, Name, RunSettings};
use crate::state::State;

/// What the driver is to do between two supersteps.
#[derive(Debug, PartialEq)]
pub(crate) enum NextAction {
    RunTasks,
    /// No task is due.
    Finish,
    FailAtStepLimit,
    /// `before` names the due nodes that have a breakpoint before them. It is empty if the graph
    /// stops only for a breakpoint after a node of the last superstep.
    StopAtBreakpoint {
        before: Vec<Name>,
    },
}

/// The breakpoints that a run sets in one graph, on top of those that the graph was built with.
pub(crate) struct Breakpoints {
    before: BTreeSet<u32>,
    after: BTreeSet<u32>,
    /// Neither the run nor the graph has a breakpoint, which is the usual case.
    is_empty: bool,
}

impl Breakpoints {
    /// Picks out of `settings` the breakpoints of `graph`, whose nodes' paths begin with `prefix`.
    pub(crate) fn new<S: State>(graph: &Topology<S>, prefix: &str, settings: &RunSettings) -> Self {
        let before = nodes_named(graph, prefix, &settings.pause_before);
        let after = nodes_named(graph, prefix, &settings.pause_after);
        let is_empty = !graph.has_breakpoints && before.is_empty() && after.is_empty();
        Self {
            before,
            after,
            is_empty,
        }
    }

    /// The names of those among `nodes` that have a breakpoint after them.
    #[inline]
    pub(crate) fn after<S: State>(
        &self,
        graph: &Topology<S>,
        nodes: impl Iterator<Item = u32>,
    ) -> Vec<Name> {
        if self.is_empty {
            return Vec::new();
        }
        let nodes = nodes.filter(|node| graph.node(*node).pause_after || self.after.contains(node));
        distinct_names(graph, nodes)
    }

    /// The names of those among `nodes` that have a breakpoint before them.
    fn before<S: State>(&self, graph: &Topology<S>, nodes: impl Iterator<Item = u32>) -> Vec<Name> {
        let nodes =
            nodes.filter(|node| graph.node(*node).pause_before || self.before.contains(node));
        distinct_names(graph, nodes)
    }
}

impl Machine {
    /// `hit` holds the breakpoints that the graph has already reached since its last superstep. A run
    /// stops at them once. Its stop marks them as passable, and so the next run goes on.
    #[inline]
    pub(crate) fn next_action<S: State>(
        &self,
        graph: &Topology<S>,
        breakpoints: &Breakpoints,
        hit: Option<&BreakpointHit>,
        has_steps_left: bool,
    ) -> NextAction {
        if self.due.is_empty() {
            return NextAction::Finish;
        }
        if breakpoints.is_empty && hit.is_none() && has_steps_left {
            return NextAction::RunTasks;
        }
        let before = breakpoints.before(graph, self.due.iter().map(|task| task.node));
        // A breakpoint after a node belongs to the superstep that has run, so it comes before the
        // step limit, which concerns the next one.
        if hit.is_some_and(BreakpointHit::must_stop_after) {
            NextAction::StopAtBreakpoint { before }
        } else if !has_steps_left {
            NextAction::FailAtStepLimit
        } else if before.is_empty() || hit.is_some_and(|hit| hit.allows(&before)) {
            NextAction::RunTasks
        } else {
            NextAction::StopAtBreakpoint { before }
        }
    }
}

/// The nodes of `graph` that `paths` name. The name `*` stands for every node but `START`.
fn nodes_named<S: State>(graph: &Topology<S>, prefix: &str, paths: &[String]) -> BTreeSet<u32> {
    let mut nodes = BTreeSet::new();
    for name in paths.iter().filter_map(|path| path.strip_prefix(prefix)) {
        if name == "*" {
            nodes.extend(1..graph.nodes.len() as u32);
        } else if let Some(&node) = graph.by_name.get(name) {
            nodes.insert(node);
        }
    }
    nodes
}

fn distinct_names<S: State>(graph: &Topology<S>, nodes: impl Iterator<Item = u32>) -> Vec<Name> {
    let mut names = Vec::new();
    for node in nodes {
        let name = &graph.node(node).name;
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    names
}
