//! From a builder to a topology, or to a list of all that is wrong with it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};

use super::{Builder, NodeSpec, Topology};
use crate::error::{Error, ErrorKind, Result};
use crate::node::{Goto, Jump, NodeId, START};
use crate::record::Name;
use crate::state::{Schema, State};

/// Each level of subgraphs takes stack while it runs.
const MAX_NESTING: usize = 32;

/// One way out of a node. An exit has no node to lead to, and `END` is not even an exit.
pub(super) struct Link {
    pub to: Option<Jump>,
    pub label: Option<&'static str>,
    pub conditional: bool,
}

impl<S: State> NodeSpec<S> {
    /// Every way out but joins.
    pub(super) fn links(&self) -> Vec<Link> {
        let mut links = Vec::new();
        let mut add = |goto: &Goto, label: Option<&'static str>, conditional| {
            let end = (conditional && goto.0.is_empty()).then_some(None);
            links.extend(goto.0.iter().cloned().map(Some).chain(end).map(|to| Link {
                to,
                label,
                conditional,
            }));
        };
        add(&self.edges, None, false);
        let tables = self
            .branches
            .iter()
            .map(|branch| (branch.labels, &branch.routes));
        for (labels, routes) in tables.chain(
            self.routes
                .iter()
                .map(|(kind, routes)| (kind.variants, routes)),
        ) {
            labels
                .iter()
                .zip(routes)
                .for_each(|(label, goto)| add(goto, Some(label), true));
        }
        let to = |node: &NodeId| Goto(vec![Jump::Node(*node)]);
        let free = self
            .branches
            .iter()
            .flat_map(|branch| &branch.may_go)
            .chain(&self.may_go);
        free.for_each(|node| add(&to(node), None, true));
        self.handlers
            .iter()
            .for_each(|(_, handler)| add(&to(handler), Some("error"), true));
        links
    }
}

impl<S: State> Builder<S> {
    pub(crate) fn compile(mut self) -> Result<Topology<S>> {
        let schema = Schema::new();
        self.apply_defaults();
        let by_name = self.index_names();
        self.check_nodes();
        self.check_links();
        let mut problems = [schema.problems(), std::mem::take(&mut self.problems)].concat();
        if !problems.is_empty() {
            problems.dedup();
            let message = format!(
                "graph `{}` is not valid: {}",
                self.outline.diagram.name,
                problems.join("; ")
            );
            return Err(Error::new(ErrorKind::InvalidGraph, message));
        }
        let mut order: Vec<_> = (0..self.nodes.len()).collect();
        order.sort_by_key(|&index| self.nodes[index].name.clone());
        (0..)
            .zip(order)
            .for_each(|(rank, index)| self.nodes[index].rank = rank);
        self.draw();
        let names = self.nodes.iter().map(|node| node.name.clone()).collect();
        Ok(Topology {
            id: self.id,
            has_breakpoints: self
                .nodes
                .iter()
                .any(|node| node.pause_before || node.pause_after),
            schema,
            names,
            by_name,
            nodes: self.nodes,
            joins: self.joins,
            outline: self.outline,
        })
    }

    fn apply_defaults(&mut self) {
        let named = self
            .nodes
            .iter()
            .flat_map(|node| &node.handlers)
            .map(|(_, handler)| *handler);
        let handlers: BTreeSet<_> = named
            .chain(self.fallback)
            .map(|handler| handler.index)
            .collect();
        for (index, node) in (0..).zip(&mut self.nodes) {
            let Some(parts) = &node.parts else { continue };
            node.policy = std::mem::take(&mut node.policy).or(&parts.policy);
            match parts.body.nested() {
                Some(subgraph) => {
                    self.outline.answers.extend(&subgraph.outline().answers);
                    self.outline.depth = self.outline.depth.max(subgraph.outline().depth + 1);
                }
                None => node.policy = std::mem::take(&mut node.policy).or(&self.defaults),
            }
            if let Some(fallback) = self.fallback.filter(|_| !handlers.contains(&index)) {
                node.handlers.push((Arc::new(|_| true), fallback));
            }
        }
    }

    fn index_names(&mut self) -> HashMap<Name, u32> {
        let mut by_name = HashMap::new();
        for (index, node) in (0..).zip(&self.nodes).skip(1) {
            for name in node.aliases.iter().chain([&node.name]) {
                if !is_plain(name) || name.contains('/') || ["START", "END", "*"].contains(&&**name)
                {
                    self.problems
                        .push(format!("{name:?} cannot be a node's name"));
                } else if by_name.insert(name.clone(), index).is_some() {
                    self.problems
                        .push(format!("two nodes go by the name `{name}`"));
                }
            }
        }
        by_name
    }

    fn check_nodes(&mut self) {
        if !is_plain(&self.outline.diagram.name) {
            self.problems
                .push("a graph's name has 1 to 255 bytes and no control characters".into());
        }
        if self.outline.depth > MAX_NESTING {
            self.problems
                .push(format!("subgraphs are nested more than {MAX_NESTING} deep"));
        }
        for node in &self.nodes[1..] {
            let (name, wired) = (&node.name, node.routes.as_ref().map(|(kind, _)| *kind));
            let problem = match node.parts.as_ref().map(|parts| (parts.route_type, wired)) {
                None => format!("`{name}` is declared but not defined"),
                Some((Some(needed), None)) => {
                    let method = if node.nested().is_some() {
                        "exits"
                    } else {
                        "routes"
                    };
                    format!(
                        "`{name}` chooses a `{}`, which has to be wired with `{method}`",
                        needed.name
                    )
                }
                Some((needed, Some(wired))) if needed != Some(wired) => {
                    format!("`{name}` has no exits of type `{}`", wired.name)
                }
                Some(_) => continue,
            };
            self.problems.push(problem);
        }
        let empty = self.joins.iter().filter(|join| join.from.is_empty());
        self.problems
            .extend(empty.map(|join| format!("a join into `{}` waits for no node", join.name.0)));
    }

    fn check_links(&mut self) {
        let mut graph = DiGraph::<(), ()>::new();
        self.nodes.iter().for_each(|_| _ = graph.add_node(()));
        for (from, node) in (0..).zip(&self.nodes) {
            for jump in node.links().into_iter().filter_map(|link| link.to) {
                match jump {
                    Jump::Node(START) => self
                        .problems
                        .push(format!("`{}` leads to START", node.name)),
                    Jump::Node(to) | Jump::Send(to, _) | Jump::Exit(to) if to.graph != self.id => {
                        self.problems
                            .push(format!("`{}` leads into another graph", node.name));
                    }
                    Jump::Node(to) | Jump::Send(to, _) => {
                        _ = graph.add_edge(from.into(), to.index.into(), ())
                    }
                    Jump::Exit(_) => {}
                }
            }
            let joined = node
                .arrives_at
                .iter()
                .map(|&join| self.joins[join as usize].to);
            joined
                .filter(|&to| (to as usize) < self.nodes.len())
                .for_each(|to| _ = graph.add_edge(from.into(), to.into(), ()));
        }
        let reached: BTreeSet<_> = Dfs::new(&graph, NodeIndex::new(0))
            .iter(&graph)
            .map(NodeIndex::index)
            .collect();
        if reached.len() == 1 && self.nodes[0].branches.is_empty() {
            self.problems.push("no edge leaves START".into());
        } else if !self.allow_unreachable {
            let lost = self
                .nodes
                .iter()
                .enumerate()
                .filter(|(index, _)| !reached.contains(index));
            self.problems
                .extend(lost.map(|(_, node)| format!("no path leads to `{}`", node.name)));
        }
    }
}

fn is_plain(name: &str) -> bool {
    (1..=255).contains(&name.len()) && !name.contains(char::is_control)
}
