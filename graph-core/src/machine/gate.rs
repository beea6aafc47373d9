//! Whether the next superstep may begin.

use std::collections::BTreeSet;

use super::Machine;
use crate::graph::Topology;
use crate::record::{Gate, Name, Settings};
use crate::state::State;

/// The breakpoints that one run adds to one graph's own.
pub(crate) struct Breakpoints {
    before: BTreeSet<u32>,
    after: BTreeSet<u32>,
    /// Whether the run or the graph has any, which most do not.
    any: bool,
}

pub(crate) enum Verdict {
    Go,
    Done,
    OutOfSteps,
    /// At a breakpoint. The names are of the due nodes that have one before them.
    Hold(Vec<Name>),
}

impl Breakpoints {
    /// Picks out those of the graph whose nodes' paths begin with `prefix`.
    pub(crate) fn new<S: State>(graph: &Topology<S>, prefix: &str, settings: &Settings) -> Self {
        let find =
            |paths: &[String]| match paths.iter().filter_map(|path| path.strip_prefix(prefix)) {
                names if names.clone().any(|name| name == "*") => {
                    (1..graph.nodes.len() as u32).collect()
                }
                names => names
                    .filter_map(|name| graph.by_name.get(name).copied())
                    .collect(),
            };
        let (before, after): (BTreeSet<_>, BTreeSet<_>) =
            (find(&settings.before), find(&settings.after));
        Self {
            any: graph.has_breakpoints || !before.is_empty() || !after.is_empty(),
            before,
            after,
        }
    }

    #[inline]
    pub(crate) fn after<S: State>(
        &self,
        graph: &Topology<S>,
        ran: impl Iterator<Item = u32>,
    ) -> Vec<Name> {
        if !self.any {
            return Vec::new();
        }
        names(
            graph,
            ran.filter(|node| graph.node(*node).pause_after || self.after.contains(node)),
        )
    }
}

#[inline]
fn names<S: State>(graph: &Topology<S>, nodes: impl Iterator<Item = u32>) -> Vec<Name> {
    let mut names = Vec::new();
    for node in nodes {
        if !names.contains(&graph.node(node).name) {
            names.push(graph.node(node).name.clone());
        }
    }
    names
}

impl Machine {
    #[inline]
    pub(crate) fn verdict<S: State>(
        &self,
        graph: &Topology<S>,
        breakpoints: &Breakpoints,
        gate: Option<&Gate>,
        steps_left: bool,
    ) -> Verdict {
        if self.due.is_empty() {
            return Verdict::Done;
        }
        if !breakpoints.any && gate.is_none() && steps_left {
            return Verdict::Go;
        }
        let due = self.due.iter().map(|task| task.node);
        let before = names(
            graph,
            due.filter(|node| graph.node(*node).pause_before || breakpoints.before.contains(node)),
        );
        // An open gate that names no node is one that the run was told to pass.
        let lets_pass = |gate: &Gate| {
            let told = gate.before.is_empty() && gate.after.is_empty();
            gate.open && (told || before.iter().all(|node| gate.before.contains(node)))
        };
        if gate.is_some_and(|gate| !gate.open && !gate.after.is_empty()) {
            Verdict::Hold(before)
        } else if !steps_left {
            Verdict::OutOfSteps
        } else if before.is_empty() || gate.is_some_and(lets_pass) {
            Verdict::Go
        } else {
            Verdict::Hold(before)
        }
    }
}
