//! When a thread may pass a breakpoint.
//!
//! A breakpoint is passed only after it has been reported: some run must have stopped there and
//! written its stop. If a crash comes between reaching a breakpoint and that stop, recovery stops at
//! the breakpoint again.

use crate::record::{BreakpointHit, Name, Path, Progress};

impl BreakpointHit {
    /// The breakpoints after these nodes, which have just run.
    pub(crate) fn after(nodes: Vec<Name>) -> Self {
        Self {
            after: nodes,
            ..Self::default()
        }
    }

    /// Lets the next superstep begin, whatever breakpoints its nodes have.
    pub(crate) fn pass_any() -> Self {
        Self {
            may_pass: true,
            ..Self::default()
        }
    }

    /// Whether it stands for real breakpoints, which one from [`pass_any`](Self::pass_any) does not.
    pub(crate) fn names_nodes(&self) -> bool {
        !self.before.is_empty() || !self.after.is_empty()
    }

    /// Whether a run has yet to stop after the nodes of the last superstep.
    pub(crate) fn must_stop_after(&self) -> bool {
        !self.may_pass && !self.after.is_empty()
    }

    /// Whether a run may pass the breakpoints before `nodes`. One that was not among those
    /// reported, because the new run has added it, still stops the run.
    pub(crate) fn allows(&self, nodes: &[Name]) -> bool {
        if !self.may_pass {
            return false;
        }
        !self.names_nodes() || nodes.iter().all(|node| self.before.contains(node))
    }
}

impl Progress {
    /// The breakpoints at which the graph at `scope` stands.
    pub(crate) fn breakpoint_at(&self, scope: &[u32]) -> Option<BreakpointHit> {
        // A superstep that has begun is past its breakpoints, also those that a later run adds.
        if self.has_begun(scope) {
            return Some(BreakpointHit::pass_any());
        }
        self.breakpoints.get(scope).cloned()
    }

    pub(super) fn reach_breakpoint(&mut self, scope: Path, before: Vec<Name>) {
        // Breakpoints after the last superstep are reported together with these, unless a run has
        // reported them already.
        let after = match self.breakpoints.remove(&scope) {
            Some(earlier) if !earlier.may_pass => earlier.after,
            _ => Vec::new(),
        };
        let hit = BreakpointHit {
            before,
            after,
            may_pass: false,
        };
        self.breakpoints.insert(scope, hit);
    }

    /// A run has stopped and told its caller, so the next run may pass.
    pub(super) fn report_breakpoints(&mut self) {
        for hit in self.breakpoints.values_mut() {
            hit.may_pass = true;
        }
    }

    /// Lets the root graph and every subgraph under way begin their next superstep.
    pub(super) fn pass_all_breakpoints(&mut self) {
        self.breakpoints.clear();
        self.breakpoints
            .insert(Path::new(), BreakpointHit::pass_any());
        for (path, task) in &self.tasks {
            if task.subgraph.is_some() {
                self.breakpoints
                    .insert(path.clone(), BreakpointHit::pass_any());
            }
        }
    }
}
