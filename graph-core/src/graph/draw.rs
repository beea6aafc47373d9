//! Drawings of a graph.

use std::collections::HashMap;
use std::fmt::Write;

use petgraph::dot::{Config, Dot};
use petgraph::graph::DiGraph;

use super::Builder;
use crate::node::Jump;
use crate::state::State;

/// A graph's shape, from [`Graph::diagram`](crate::Graph::diagram).
#[derive(Clone, Debug, Default)]
pub struct Diagram {
    pub(crate) name: String,
    /// With the insides of those that are subgraphs.
    nodes: Vec<(String, Option<Diagram>)>,
    edges: Vec<DiagramEdge>,
}

/// One possible move between nodes. It may come from `START` or lead to `END`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiagramEdge {
    /// The node that it leaves.
    pub from: String,
    /// The node that it leads to.
    pub to: String,
    /// The route's name, `join` or `error`.
    pub label: Option<String>,
    /// Whether it is taken only sometimes.
    pub conditional: bool,
}

impl<S: State> Builder<S> {
    pub(super) fn draw(&mut self) {
        let name = |index: u32| self.nodes[index as usize].name.to_string();
        let mut edges = Vec::new();
        for node in &self.nodes {
            let before = edges.len();
            let mut add = |to, label: Option<&str>, conditional| {
                edges.push(DiagramEdge {
                    from: node.name.to_string(),
                    to,
                    label: label.map(Into::into),
                    conditional,
                });
            };
            for link in node.links() {
                match link.to {
                    Some(Jump::Node(to) | Jump::Send(to, _)) => {
                        add(name(to.index), link.label, link.conditional)
                    }
                    Some(Jump::Exit(_)) | None => add("END".into(), link.label, link.conditional),
                }
            }
            node.arrives_at
                .iter()
                .for_each(|&join| add(name(self.joins[join as usize].to), Some("join"), false));
            if edges.len() == before + node.handlers.len() {
                edges.push(DiagramEdge {
                    from: node.name.to_string(),
                    to: "END".into(),
                    label: None,
                    conditional: false,
                });
            }
        }
        let inside = |node: &super::NodeSpec<S>| {
            node.nested()
                .map(|subgraph| subgraph.outline().diagram.clone())
        };
        self.outline.diagram.nodes = self.nodes[1..]
            .iter()
            .map(|node| (node.name.to_string(), inside(node)))
            .collect();
        self.outline.diagram.edges = edges;
    }
}

impl Diagram {
    /// The names of the nodes, without `START` and `END`.
    pub fn nodes(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|(name, _)| name.as_str())
    }

    /// The edges.
    pub fn edges(&self) -> &[DiagramEdge] {
        &self.edges
    }

    /// The inside of a node that is a subgraph.
    pub fn subgraph(&self, node: &str) -> Option<&Self> {
        self.nodes.iter().find(|(name, _)| name == node)?.1.as_ref()
    }

    /// A Mermaid flowchart, with subgraphs as boxes.
    pub fn to_mermaid(&self) -> String {
        let mut text = String::from("flowchart TD\n");
        self.write_mermaid("n", 1, &mut text);
        text
    }

    /// A Graphviz drawing. Each subgraph is one node; [`subgraph`](Self::subgraph) has its inside.
    pub fn to_dot(&self) -> String {
        let mut graph = DiGraph::new();
        let ids: HashMap<_, _> = self
            .all_names()
            .map(|name| (name, graph.add_node(name)))
            .collect();
        for edge in &self.edges {
            graph.add_edge(
                ids[&*edge.from],
                ids[&*edge.to],
                edge.label.as_deref().unwrap_or(""),
            );
        }
        let dashed = |_, edge: petgraph::graph::EdgeReference<'_, _>| {
            let conditional = self.edges[petgraph::visit::EdgeRef::id(&edge).index()].conditional;
            String::from(if conditional { "style = dashed " } else { "" })
        };
        Dot::with_attr_getters(&graph, &[] as &[Config], &dashed, &|_, _| {
            "shape = box ".into()
        })
        .to_string()
    }

    /// Whether a path such as `research/fetch` names a node.
    pub(crate) fn has(&self, path: &str) -> bool {
        match path.split_once('/') {
            Some((outer, rest)) => self.subgraph(outer).is_some_and(|inside| inside.has(rest)),
            None => self.nodes().any(|name| name == path),
        }
    }

    fn all_names(&self) -> impl Iterator<Item = &str> {
        ["START"].into_iter().chain(self.nodes()).chain(["END"])
    }

    // Writing to a `String` cannot fail.
    fn write_mermaid(&self, prefix: &str, depth: usize, text: &mut String) {
        let indent = "    ".repeat(depth);
        let ids: HashMap<_, _> = self
            .all_names()
            .zip(0..)
            .map(|(name, n)| (name, format!("{prefix}{n}")))
            .collect();
        let _ = writeln!(text, "{indent}{}([START])", ids["START"]);
        for (name, inside) in &self.nodes {
            let (id, label) = (&ids[name.as_str()], quoted(name));
            let _ = writeln!(
                text,
                "{indent}{}{id}[{label}]",
                if inside.is_some() { "subgraph " } else { "" }
            );
            if let Some(inside) = inside {
                inside.write_mermaid(&format!("{id}_"), depth + 1, text);
                let _ = writeln!(text, "{indent}end");
            }
        }
        let _ = writeln!(text, "{indent}{}([END])", ids["END"]);
        for edge in &self.edges {
            let arrow = if edge.conditional { "-.->" } else { "-->" };
            let label = edge
                .label
                .as_deref()
                .map(|label| format!("|{}|", quoted(label)))
                .unwrap_or_default();
            let _ = writeln!(
                text,
                "{indent}{} {arrow}{label} {}",
                ids[&*edge.from], ids[&*edge.to]
            );
        }
    }
}

/// Mermaid reads HTML and Markdown in labels, so all that could be either becomes an entity.
fn quoted(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || " _-.".contains(c);
    let escaped: String = text
        .chars()
        .map(|c| {
            if plain(c) {
                c.into()
            } else {
                format!("#{};", c as u32)
            }
        })
        .collect();
    format!("\"{escaped}\"")
}
