//! A graph as data: building it, checking it and drawing it. Nothing here runs a graph.
//!
//! A graph goes through three stages. A [`Builder`] collects nodes and edges, and erases the types
//! of each node as it is added. Compiling then applies the defaults, checks the whole graph and
//! reports all of its problems at once. The result is a [`Topology`], which never changes and which
//! all runs of the graph share.

// Each module uses only those above it.
mod diagram;

mod declarations;

mod outline;

mod failure;

mod body;

mod cache;

mod topology;

mod links;

mod node_options;

mod builder;

mod validate;

mod draw;

mod compile;

pub use body::{AnyNode, IntoNode};
pub(crate) use body::{Body, Output, SubgraphBody, SubgraphView, take_input};
pub use builder::Builder;
pub(crate) use cache::{CacheKey, NodeCache};
pub use declarations::Declarations;
pub use diagram::{Diagram, DiagramEdge};
pub use failure::Failure;
pub use node_options::NodeOptions;
pub(crate) use outline::Outline;
pub(crate) use topology::{NodeSpec, Topology};
