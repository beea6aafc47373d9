//! The checks that need the whole graph.
//!
//! No check stops at the first mistake. Each adds a message to one list, so that a single failed
//! build tells the user all that is wrong. The checks must therefore cope with a graph that other
//! checks reject, such as one that holds the handles of another builder.

use std::collections::HashSet;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};

use super::builder::Builder;
use super::links::links;
use super::topology::NodeSpec;
use crate::node::{Jump, START};
use crate::state::State;

/// The deepest nesting of subgraphs. It is limited because loading and drawing a graph recurse.
const MAX_SUBGRAPH_DEPTH: usize = 32;

/// Names that no node can have. In a breakpoint, `*` stands for every node.
const RESERVED_NAMES: [&str; 3] = ["START", "END", "*"];

/// Returns a message for each problem of the graph.
pub(super) fn validate<S: State>(builder: &Builder<S>) -> Vec<String> {
    let mut problems = Vec::new();
    // The first node is `START`, which the user neither names nor defines.
    let added_nodes = &builder.nodes[1..];

    check_node_names(added_nodes, &mut problems);
    if !is_valid_name(&builder.outline.diagram.name) {
        problems.push("a graph's name has 1 to 255 bytes and no control characters".into());
    }
    if builder.outline.depth > MAX_SUBGRAPH_DEPTH {
        problems.push(format!(
            "subgraphs are nested more than {MAX_SUBGRAPH_DEPTH} deep"
        ));
    }
    for node in added_nodes {
        check_definition(node, &mut problems);
    }
    for join in &builder.joins {
        if join.from.is_empty() {
            let (target, _) = &join.name;
            problems.push(format!("a join into `{target}` waits for no node"));
        }
    }
    let valid_links = check_links(builder, &mut problems);
    check_reachability(builder, &valid_links, &mut problems);
    problems
}

/// Checks that every name and alias is allowed, and is used only once.
fn check_node_names<S: State>(nodes: &[NodeSpec<S>], problems: &mut Vec<String>) {
    let mut seen = HashSet::new();
    for node in nodes {
        for name in node.aliases.iter().chain([&node.name]) {
            if !is_valid_node_name(name) {
                problems.push(format!("{name:?} cannot be a node's name"));
            } else if !seen.insert(name) {
                problems.push(format!("two nodes go by the name `{name}`"));
            }
        }
    }
}

fn is_valid_name(name: &str) -> bool {
    (1..=255).contains(&name.len()) && !name.contains(char::is_control)
}

fn is_valid_node_name(name: &str) -> bool {
    // A slash separates the parts of a path such as `research/fetch`.
    is_valid_name(name) && !name.contains('/') && !RESERVED_NAMES.contains(&name)
}

/// Checks that a node is defined, and that the routes which it returns are the ones that are wired.
fn check_definition<S: State>(node: &NodeSpec<S>, problems: &mut Vec<String>) {
    let name = &node.name;
    let Some(definition) = &node.definition else {
        problems.push(format!("`{name}` is declared but not defined"));
        return;
    };
    if let Some(table) = &node.routes {
        // The compiler checks this for `routes`, but the handle of a subgraph has no route type.
        if definition.route_type != Some(table.route_type) {
            let wired = table.route_type.name;
            problems.push(format!("`{name}` has no exits of type `{wired}`"));
        }
    } else if let Some(route_type) = definition.route_type {
        let returned = route_type.name;
        let method = match node.as_subgraph() {
            Some(_) => "exits",
            None => "routes",
        };
        problems.push(format!(
            "`{name}` chooses a `{returned}`, which has to be wired with `{method}`"
        ));
    }
}

/// Checks that no link leads to `START` or into another graph. Returns the remaining links and the
/// joins as a directed graph, in which each node has the index that it has in the builder.
fn check_links<S: State>(builder: &Builder<S>, problems: &mut Vec<String>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    for _ in &builder.nodes {
        graph.add_node(());
    }
    for (from, node) in (0..).zip(&builder.nodes) {
        for link in links(node) {
            let Some(jump) = link.to else {
                continue;
            };
            match jump {
                Jump::Node(START) => problems.push(format!("`{}` leads to START", node.name)),
                Jump::Node(to) | Jump::Send(to, _) | Jump::Exit(to) if to.graph != builder.id => {
                    problems.push(format!("`{}` leads into another graph", node.name));
                }
                Jump::Node(to) | Jump::Send(to, _) => {
                    graph.add_edge(from.into(), to.index.into(), ());
                }
                Jump::Exit(_) => {}
            }
        }
        for &join in &node.outgoing_joins {
            let to = builder.joins[join as usize].to;
            // A target out of range is a handle of another builder, which `join` has reported.
            if (to as usize) < builder.nodes.len() {
                graph.add_edge(from.into(), to.into(), ());
            }
        }
    }
    graph
}

/// Checks that something leaves `START`, and that a path leads to every node from there or from the
/// clean-up node.
fn check_reachability<S: State>(
    builder: &Builder<S>,
    graph: &DiGraph<(), ()>,
    problems: &mut Vec<String>,
) {
    let start = START.index as usize;
    let search = Dfs::new(graph, NodeIndex::new(start));
    let mut reached: HashSet<usize> = search.iter(graph).map(NodeIndex::index).collect();

    let reached_only_start = reached.len() == 1;
    if reached_only_start && builder.nodes[start].branches.is_empty() {
        problems.push("no edge leaves START".into());
        return;
    }
    if builder.allow_unreachable {
        return;
    }
    if let Some(cleanup) = builder.cleanup_node.filter(|node| node.graph == builder.id) {
        let search = Dfs::new(graph, NodeIndex::from(cleanup.index));
        reached.extend(search.iter(graph).map(NodeIndex::index));
    }
    for (index, node) in builder.nodes.iter().enumerate() {
        if !reached.contains(&index) {
            problems.push(format!("no path leads to `{}`", node.name));
        }
    }
}
