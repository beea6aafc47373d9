//! Places a graph's nodes and edges for the page to draw. The crate `dagre` lays out each level.

use std::collections::{BTreeSet, HashMap};

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, GraphLabel, LayoutOptions, NodeLabel, Ranker};
use serde::Serialize;
use stepgraph::{Diagram, DiagramEdge};

use crate::error::{ApiError, ApiResult};

/// The most nodes in one drawing, with those of the boxes that are open.
const MAX_NODES: usize = 1000;

/// A node to which more edges lead, such as a shared error handler, gets only the last of them
/// drawn. Each of the others would take a lane through every row, and layout time with it.
const MAX_DRAWN_SOURCES: usize = 8;

/// Up to this size a level gets the shortest edges. Above it, a quicker method is used.
const SMALL_LEVEL: usize = 60;

const NODE_HEIGHT: f64 = 28.0;
const LETTER_WIDTH: f64 = 7.2;

/// Room in a node for its mark and its count.
const NODE_PADDING: f64 = 64.0;

/// One level. Its coordinates count from its own top left corner.
#[derive(Serialize)]
pub(crate) struct Drawing {
    width: f64,
    height: f64,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Node {
    path: String,
    label: String,
    /// Whether it is `START` or `END`.
    is_terminal: bool,
    can_open: bool,
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    /// What it holds, if it is open. That begins one node's height below its top.
    inside: Option<Drawing>,
}

#[derive(Serialize)]
struct Edge {
    from: String,
    to: String,
    label: Option<String>,
    is_conditional: bool,
    /// Empty for an edge that is not drawn in full.
    points: Vec<[f64; 2]>,
}

/// A graph that a node has called.
pub(crate) struct CalledGraph<'a> {
    pub node: String,
    pub path: String,
    pub graph: String,
    /// `None` if the graph is neither served nor declared.
    pub diagram: Option<&'a Diagram>,
}

/// Draws a graph, and inside it the subgraphs and calls whose paths are `open`.
pub(crate) struct Layout<'a> {
    open: &'a BTreeSet<String>,
    calls: &'a [CalledGraph<'a>],
    node_count: usize,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(open: &'a BTreeSet<String>, calls: &'a [CalledGraph<'a>]) -> Self {
        Self {
            open,
            calls,
            node_count: 0,
        }
    }

    /// The paths of the graph's nodes begin with `prefix`.
    pub(crate) fn draw(&mut self, diagram: &Diagram, prefix: &str) -> ApiResult<Drawing> {
        self.count(diagram.nodes().count())?;
        let mut nodes = vec![Node::terminal(prefix, "START")];
        for name in diagram.nodes() {
            nodes.push(self.node(format!("{prefix}{name}"), name, diagram.subgraph(name))?);
        }
        nodes.push(Node::terminal(prefix, "END"));
        let edge = |edge: &DiagramEdge| Edge {
            from: format!("{prefix}{}", edge.from),
            to: format!("{prefix}{}", edge.to),
            label: edge.label.clone(),
            is_conditional: edge.conditional,
            points: Vec::new(),
        };
        Ok(place(nodes, diagram.edges().iter().map(edge).collect()))
    }

    fn node(&mut self, path: String, label: &str, graph: Option<&Diagram>) -> ApiResult<Node> {
        let calls: Vec<_> = self.calls.iter().filter(|call| call.node == path).collect();
        let mut node = Node::new(path, label);
        node.can_open = graph.is_some() || !calls.is_empty();
        if !node.can_open || !self.open.contains(&node.path) {
            return Ok(node);
        }
        let inside = match graph {
            Some(graph) => self.draw(graph, &format!("{}/", node.path))?,
            None => self.draw_calls(&calls)?,
        };
        node.width = node.width.max(inside.width);
        node.height += inside.height;
        node.inside = Some(inside);
        Ok(node)
    }

    fn draw_calls(&mut self, calls: &[&CalledGraph<'_>]) -> ApiResult<Drawing> {
        self.count(calls.len())?;
        let mut nodes = Vec::new();
        for call in calls {
            nodes.push(self.node(call.path.clone(), &call.graph, call.diagram)?);
        }
        Ok(place(nodes, Vec::new()))
    }

    fn count(&mut self, nodes: usize) -> ApiResult<()> {
        self.node_count += nodes;
        if self.node_count > MAX_NODES {
            return Err(ApiError::invalid(format_args!(
                "a drawing has at most {MAX_NODES} nodes"
            )));
        }
        Ok(())
    }
}

impl Node {
    fn new(path: String, label: &str) -> Self {
        // Hangul and the like are twice as wide as Latin letters.
        let letter_widths = label.chars().map(|c| if c.is_ascii() { 1.0 } else { 2.0 });
        Self {
            path,
            label: label.into(),
            is_terminal: false,
            can_open: false,
            x: 0.0,
            y: 0.0,
            width: NODE_PADDING + LETTER_WIDTH * letter_widths.sum::<f64>(),
            height: NODE_HEIGHT,
            inside: None,
        }
    }

    fn terminal(prefix: &str, name: &str) -> Self {
        Self {
            is_terminal: true,
            width: NODE_PADDING,
            ..Self::new(format!("{prefix}{name}"), name)
        }
    }
}

fn place(mut nodes: Vec<Node>, mut edges: Vec<Edge>) -> Drawing {
    let mut graph = Graph::with_options(GraphOptions {
        directed: true,
        multigraph: true,
        compound: true,
    });
    // Numbers name the nodes, since dagre reserves some names for itself.
    let mut ids = HashMap::new();
    for (number, node) in nodes.iter().enumerate() {
        let label = NodeLabel {
            width: node.width,
            height: node.height,
            ..NodeLabel::default()
        };
        graph.set_node(format!("n{number}"), Some(label));
        ids.insert(node.path.clone(), format!("n{number}"));
    }
    for edge in edges_to_draw(&edges) {
        graph.set_edge(
            &ids[&edge.from],
            &ids[&edge.to],
            Some(EdgeLabel::default()),
            None,
        );
    }
    dagre::layout(&mut graph, Some(options(nodes.len())));

    for node in &mut nodes {
        if let Some(placed) = graph.node(&ids[&node.path]) {
            node.x = placed.x.unwrap_or_default() - node.width / 2.0;
            node.y = placed.y.unwrap_or_default() - node.height / 2.0;
        }
    }
    for edge in &mut edges {
        if let Some(placed) = graph.edge(&ids[&edge.from], &ids[&edge.to], None) {
            edge.points = placed.points.iter().map(|at| [at.x, at.y]).collect();
        }
    }
    let size = graph.graph_label::<GraphLabel>();
    Drawing {
        width: size.map_or(0.0, |size| size.width),
        height: size.map_or(0.0, |size| size.height),
        nodes,
        edges,
    }
}

fn edges_to_draw(edges: &[Edge]) -> Vec<&Edge> {
    let mut sources: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut targets: HashMap<&str, usize> = HashMap::new();
    for edge in edges {
        sources.entry(&edge.to).or_default().push(&edge.from);
        *targets.entry(&edge.from).or_default() += 1;
    }
    let is_drawn = |edge: &&Edge| {
        let sources = &sources[&*edge.to];
        let is_only_way_on = targets[&*edge.from] == 1;
        sources.len() <= MAX_DRAWN_SOURCES || sources.last() == Some(&&*edge.from) || is_only_way_on
    };
    edges.iter().filter(is_drawn).collect()
}

fn options(node_count: usize) -> LayoutOptions {
    LayoutOptions {
        nodesep: 18.0,
        edgesep: 14.0,
        ranksep: 24.0,
        marginx: 14.0,
        marginy: 10.0,
        ranker: match node_count {
            ..=SMALL_LEVEL => Ranker::NetworkSimplex,
            _ => Ranker::TightTree,
        },
        ..LayoutOptions::default()
    }
}
