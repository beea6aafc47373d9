//! The ways out of a node, as one flat list.
//!
//! A node can be left by an edge, a router, a route that it returns, a `Goto` or an error handler.
//! Validation and drawing need only know where each of these may lead, so both read [`links`].

use super::topology::NodeSpec;
use crate::node::{Goto, Jump, NodeId};
use crate::state::State;

/// One possible move out of a node.
pub(super) struct Link {
    /// The target, which is `None` for a route that leads to `END`.
    pub to: Option<Jump>,
    /// The name of the route, or `error` for the link to an error handler.
    pub label: Option<&'static str>,
    /// Whether the link is taken only sometimes.
    pub conditional: bool,
}

impl Link {
    fn conditional(to: Option<Jump>, label: Option<&'static str>) -> Self {
        Self {
            to,
            label,
            conditional: true,
        }
    }

    fn conditional_to_node(node: NodeId, label: Option<&'static str>) -> Self {
        Self::conditional(Some(Jump::Node(node)), label)
    }
}

/// Lists every way out of a node except its joins, in the order in which drawings show them.
pub(super) fn links<S: State>(node: &NodeSpec<S>) -> Vec<Link> {
    let mut links = Vec::new();
    for jump in &node.edges.0 {
        links.push(Link {
            to: Some(jump.clone()),
            label: None,
            conditional: false,
        });
    }

    for branch in &node.branches {
        push_routes(&mut links, branch.labels, &branch.routes);
    }
    if let Some(table) = &node.routes {
        push_routes(&mut links, table.route_type.variants, &table.targets);
    }

    for branch in &node.branches {
        for &target in &branch.may_go {
            links.push(Link::conditional_to_node(target, None));
        }
    }
    for &target in &node.may_go {
        links.push(Link::conditional_to_node(target, None));
    }

    for &(_, handler) in &node.handlers {
        links.push(Link::conditional_to_node(handler, Some("error")));
    }
    links
}

/// Adds a link for each target of each route. A route without targets gets a link to `END`.
fn push_routes(links: &mut Vec<Link>, labels: &[&'static str], routes: &[Goto]) {
    for (&label, Goto(jumps)) in labels.iter().zip(routes) {
        if jumps.is_empty() {
            links.push(Link::conditional(None, Some(label)));
        }
        for jump in jumps {
            links.push(Link::conditional(Some(jump.clone()), Some(label)));
        }
    }
}
