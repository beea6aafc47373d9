//! Finds the subgraphs that are under way, for a thread's status.

use std::sync::Arc;

use super::schedule::Machine;
use crate::error::Result;
use crate::graph::{SubgraphView, Topology};
use crate::record::Progress;
use crate::state::State;

impl Machine {
    /// Adds the subgraphs that the due tasks have entered to `found`, each followed by those inside
    /// it. `graph` runs at `scope`, and the paths of its nodes begin with `prefix`.
    pub(crate) fn inspect_subgraphs<S: State>(
        &self,
        graph: &Topology<S>,
        state: &Arc<S>,
        scope: &[u32],
        prefix: &str,
        progress: &Progress,
        found: &mut Vec<SubgraphView>,
    ) -> Result<()> {
        for (position, task) in (0..).zip(&self.due) {
            let node = graph.node(task.node);
            if let Some(subgraph) = node.as_subgraph() {
                let path = [scope, &[position]].concat();
                let node_path = format!("{prefix}{}", node.name);
                subgraph.inspect(state, &path, &node_path, progress, found)?;
            }
        }
        Ok(())
    }
}
