//! The shape of a graph as plain names and edges, and its rendering as Mermaid or Graphviz text.

use std::collections::HashMap;

use petgraph::dot::Dot;
use petgraph::graph::{DiGraph, EdgeReference};
use petgraph::visit::EdgeRef;
use serde_json::Value as Json;

/// The shape of a graph, which [`Graph::diagram`](crate::Graph::diagram) returns.
///
/// It holds only names, so it is the same type for every state. Each end of an edge is one of its
/// nodes, `START` or `END`.
#[derive(Clone, Debug, Default)]
pub struct Diagram {
    pub(crate) name: String,
    pub(super) description: Option<String>,
    pub(super) examples: Vec<Json>,
    pub(super) fields: Vec<String>,
    /// The fields that have a reducer.
    pub(super) reduced: Vec<String>,
    /// The name of each node and, if the node is a subgraph, the diagram of its inside.
    pub(super) nodes: Vec<(String, Option<Diagram>)>,
    pub(super) edges: Vec<DiagramEdge>,
}

/// One possible move between nodes. It may come from `START` or lead to `END`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiagramEdge {
    /// The name of the node that the edge leaves.
    pub from: String,
    /// The name of the node that the edge leads to.
    pub to: String,
    /// The name of the route, `join` for a join, or `error` for the edge to an error handler.
    pub label: Option<String>,
    /// Whether the edge is taken only sometimes.
    pub conditional: bool,
}

impl Diagram {
    /// The graph's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the graph is [for](crate::Builder::describe).
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Its [examples](crate::Builder::example) of input.
    pub fn examples(&self) -> &[Json] {
        &self.examples
    }

    /// The names of the stored fields of the graph's state.
    #[doc(hidden)]
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(String::as_str)
    }

    /// Whether the field has a reducer, so that JSON must say `{"$set": value}` to replace it.
    #[doc(hidden)]
    pub fn has_reducer(&self, field: &str) -> bool {
        self.reduced.iter().any(|name| name == field)
    }

    /// Returns the names of the nodes, without `START` and `END`.
    pub fn nodes(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|(name, _)| name.as_str())
    }

    /// Returns the edges, grouped by the node that they leave.
    pub fn edges(&self) -> &[DiagramEdge] {
        &self.edges
    }

    /// Returns the diagram of the node with this name, if that node is a subgraph.
    pub fn subgraph(&self, node: &str) -> Option<&Self> {
        let (_, inside) = self.nodes.iter().find(|(name, _)| name == node)?;
        inside.as_ref()
    }

    /// Renders the graph as a Mermaid flowchart, in which each subgraph is a box around its nodes.
    pub fn to_mermaid(&self) -> String {
        let mut text = String::from("flowchart TD\n");
        self.write_mermaid("n", 1, &mut text);
        text
    }

    /// Renders the graph in Graphviz's DOT language. Each subgraph is drawn as one node; use
    /// [`subgraph`](Self::subgraph) to draw its inside.
    pub fn to_dot(&self) -> String {
        let mut graph = DiGraph::new();
        let mut ids = HashMap::new();
        for name in self.all_names() {
            ids.insert(name, graph.add_node(name));
        }
        for edge in &self.edges {
            let label = edge.label.as_deref().unwrap_or("");
            graph.add_edge(ids[edge.from.as_str()], ids[edge.to.as_str()], label);
        }

        // petgraph numbers the edges in the order of adding them, which is that of `self.edges`.
        let edge_attributes = |_, edge: EdgeReference<'_, _>| {
            if self.edges[edge.id().index()].conditional {
                String::from("style = dashed ")
            } else {
                String::new()
            }
        };
        let node_attributes = |_, _| String::from("shape = box ");
        Dot::with_attr_getters(&graph, &[], &edge_attributes, &node_attributes).to_string()
    }

    /// Returns whether a path such as `research/fetch` names a node.
    pub(crate) fn has(&self, path: &str) -> bool {
        match path.split_once('/') {
            Some((outer, rest)) => self.subgraph(outer).is_some_and(|inside| inside.has(rest)),
            None => self.nodes().any(|name| name == path),
        }
    }

    /// Returns the names of the nodes, with `START` before them and `END` after them.
    fn all_names(&self) -> impl Iterator<Item = &str> {
        ["START"].into_iter().chain(self.nodes()).chain(["END"])
    }

    /// Appends the nodes and edges to `text`, indented by `depth` levels.
    ///
    /// Mermaid has one namespace for a whole chart. So the id of a node is `id_prefix` and a number,
    /// and the nodes inside a subgraph take the subgraph's id as their prefix.
    fn write_mermaid(&self, id_prefix: &str, depth: usize, text: &mut String) {
        let indent = "    ".repeat(depth);
        let mut ids = HashMap::new();
        for (number, name) in self.all_names().enumerate() {
            ids.insert(name, format!("{id_prefix}{number}"));
        }

        text.push_str(&format!("{indent}{}([START])\n", ids["START"]));
        for (name, inside) in &self.nodes {
            let id = &ids[name.as_str()];
            let label = mermaid_label(name);
            match inside {
                Some(inside) => {
                    text.push_str(&format!("{indent}subgraph {id}[{label}]\n"));
                    inside.write_mermaid(&format!("{id}_"), depth + 1, text);
                    text.push_str(&format!("{indent}end\n"));
                }
                None => text.push_str(&format!("{indent}{id}[{label}]\n")),
            }
        }
        text.push_str(&format!("{indent}{}([END])\n", ids["END"]));

        for edge in &self.edges {
            let from = &ids[edge.from.as_str()];
            let to = &ids[edge.to.as_str()];
            let arrow = if edge.conditional { "-.->" } else { "-->" };
            let label = match &edge.label {
                Some(label) => format!("|{}|", mermaid_label(label)),
                None => String::new(),
            };
            text.push_str(&format!("{indent}{from} {arrow}{label} {to}\n"));
        }
    }
}

/// Quotes text as a Mermaid label. Mermaid reads HTML and Markdown in labels, so each character
/// that could be markup is written as a numeric entity.
fn mermaid_label(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_alphanumeric() || " _-.".contains(character) {
            escaped.push(character);
        } else {
            escaped.push_str(&format!("#{};", u32::from(character)));
        }
    }
    format!("\"{escaped}\"")
}
