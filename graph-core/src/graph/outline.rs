//! The facts about a graph that do not depend on the type of its state.

use std::sync::Arc;

use super::declarations::Declarations;
use super::diagram::Diagram;
use crate::node::RouteType;

/// What a parent graph needs to know of a subgraph.
///
/// The two may have different states, so the parent cannot name the type of the subgraph's topology.
/// It reads the outline instead. A builder fills in its outline, and compiling completes it.
#[derive(Default)]
pub(crate) struct Outline {
    /// The graph's name and shape. The graphs that call this one share it.
    pub diagram: Arc<Diagram>,
    /// The route type of the graph's exits, if it has any.
    pub exit_type: Option<RouteType>,
    /// The questions and signals that this graph and those inside it declare.
    pub declarations: Declarations,
    /// How many levels of subgraphs the graph contains. This is 0 if it has none.
    pub depth: usize,
    /// Makes the graph's own span from its name and the thread's id.
    pub make_span: Option<fn(&str, &str) -> tracing::Span>,
}

impl Outline {
    pub(super) fn diagram_mut(&mut self) -> &mut Diagram {
        Arc::make_mut(&mut self.diagram)
    }
}
