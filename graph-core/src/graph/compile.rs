//! Turning a [`Builder`] into a [`Topology`].
//!
//! A builder's methods may be called in any order, so whatever depends on the whole graph waits
//! until here: the defaults, the checks, the merge order and the diagram.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::builder::Builder;
use super::draw::draw;
use super::topology::Topology;
use super::validate::validate;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Name;
use crate::state::{Schema, State};

impl<S: State> Builder<S> {
    /// Completes and checks the graph. The error lists every problem that was found.
    pub(crate) fn compile(mut self) -> Result<Topology<S>> {
        let schema = Schema::new();
        self.apply_default_policies();
        self.add_fallback_handler();
        self.include_subgraph_outlines();

        self.check(&schema)?;

        self.rank_nodes();
        let diagram = self.outline.diagram_mut();
        diagram.fields = schema.stored_names().map(String::from).collect();
        diagram.reduced = schema.reduced_names().map(String::from).collect();
        draw(diagram, &self.nodes, &self.joins);
        let names = self.nodes.iter().map(|node| node.name.clone()).collect();
        let by_name = self.index_by_name();
        let has_breakpoints = self
            .nodes
            .iter()
            .any(|node| node.pause_before || node.pause_after);
        Ok(Topology {
            id: self.id,
            schema,
            nodes: self.nodes,
            names,
            by_name,
            joins: self.joins,
            has_breakpoints,
            cleanup_node: self.cleanup_node,
            is_workflow: self.is_workflow,
            outline: self.outline,
        })
    }

    /// Settles each node's retries and timeout. What was set with `configure` comes first, then the
    /// node's own policy, then the graph's defaults. The defaults do not apply to subgraphs.
    fn apply_default_policies(&mut self) {
        for node in &mut self.nodes {
            let Some(definition) = &node.definition else {
                continue;
            };
            let configured = std::mem::take(&mut node.policy);
            let mut policy = configured.or(&definition.policy);
            if node.as_subgraph().is_none() {
                policy = policy.or(&self.defaults);
            }
            node.policy = policy;
        }
    }

    /// Makes the handler from `on_any_error` the last handler of each node. Nodes that are handlers
    /// themselves are left out, so that a failing handler cannot start a loop through it.
    fn add_fallback_handler(&mut self) {
        let Some(fallback) = self.fallback_handler else {
            return;
        };
        let mut handlers = BTreeSet::from([fallback.index]);
        for node in &self.nodes {
            for (_, handler) in &node.handlers {
                handlers.insert(handler.index);
            }
        }
        for (index, node) in (0..).zip(&mut self.nodes) {
            if node.definition.is_some() && !handlers.contains(&index) {
                node.handlers.push((Arc::new(|_| true), fallback));
            }
        }
    }

    /// Adds the declarations and the depth of each subgraph to this graph's outline.
    fn include_subgraph_outlines(&mut self) {
        for node in &self.nodes {
            if let Some(subgraph) = node.as_subgraph() {
                let inner = subgraph.outline();
                self.outline.declarations.extend(&inner.declarations);
                self.outline.depth = self.outline.depth.max(inner.depth + 1);
            }
        }
    }

    /// Fails if the state's description, a call to the builder or the whole graph has a problem.
    fn check(&self, schema: &Schema<S>) -> Result<()> {
        let mut problems = schema.problems();
        problems.extend_from_slice(&self.problems);
        problems.extend(validate(self));
        if problems.is_empty() {
            return Ok(());
        }
        problems.dedup();
        let name = &self.outline.diagram.name;
        let message = format!("graph `{name}` is not valid: {}", problems.join("; "));
        Err(Error::new(ErrorKind::InvalidGraph, message))
    }

    /// Ranks the nodes by name, so that the merge order does not depend on the order of adding them.
    fn rank_nodes(&mut self) {
        let mut sorted: Vec<_> = self.nodes.iter_mut().collect();
        sorted.sort_by(|a, b| a.name.cmp(&b.name));
        for (rank, node) in (0..).zip(sorted) {
            node.rank = rank;
        }
    }

    /// Maps each name and alias to the index of its node. `START` is left out.
    fn index_by_name(&self) -> HashMap<Name, u32> {
        let mut by_name = HashMap::new();
        for (index, node) in (0..).zip(&self.nodes).skip(1) {
            by_name.insert(node.name.clone(), index);
            for alias in &node.aliases {
                by_name.insert(alias.clone(), index);
            }
        }
        by_name
    }
}
