//! A graph as data: building it, checking it and drawing it.

mod body;
mod builder;
mod cache;
mod draw;
mod topology;
mod validate;

pub use body::{AnyNode, IntoNode};
pub(crate) use body::{Body, Nested, Output, SubgraphView, take_input};
pub use builder::{Builder, NodeOptions};
pub use draw::{Diagram, DiagramEdge};
pub use topology::Failure;
pub(crate) use topology::{Branch, Join, NodeSpec, Outline, Topology};
