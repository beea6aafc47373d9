//! Making the [`Diagram`] of a graph from its nodes and joins.

use super::diagram::{Diagram, DiagramEdge};
use super::links::links;
use super::topology::{Join, NodeSpec};
use crate::node::Jump;
use crate::state::State;

/// Adds the nodes and edges of a graph to `diagram`. The graph must have passed validation.
pub(super) fn draw<S: State>(diagram: &mut Diagram, nodes: &[NodeSpec<S>], joins: &[Join]) {
    // The first node is `START`, which a diagram does not list among its nodes.
    for node in &nodes[1..] {
        let inside = node
            .as_subgraph()
            .map(|subgraph| Diagram::clone(&subgraph.outline().diagram));
        diagram.nodes.push((node.name.to_string(), inside));
    }
    for node in nodes {
        diagram.edges.extend(edges_from(node, nodes, joins));
    }
}

fn edges_from<S: State>(
    node: &NodeSpec<S>,
    nodes: &[NodeSpec<S>],
    joins: &[Join],
) -> Vec<DiagramEdge> {
    let mut edges = Vec::new();
    for link in links(node) {
        let to = match link.to {
            Some(Jump::Node(to) | Jump::Send(to, _)) => &*nodes[to.index as usize].name,
            Some(Jump::Exit(_)) | None => "END",
        };
        edges.push(DiagramEdge {
            from: node.name.to_string(),
            to: to.into(),
            label: link.label.map(String::from),
            conditional: link.conditional,
        });
    }
    for &join in &node.outgoing_joins {
        let to = joins[join as usize].to;
        edges.push(DiagramEdge {
            from: node.name.to_string(),
            to: nodes[to as usize].name.to_string(),
            label: Some("join".into()),
            conditional: false,
        });
    }

    // Each error handler has one edge. If there are no others, the path ends when the node succeeds.
    if edges.len() == node.handlers.len() {
        edges.push(DiagramEdge {
            from: node.name.to_string(),
            to: "END".into(),
            label: None,
            conditional: false,
        });
    }
    edges
}
