//! Durable functions. A workflow is a graph of one node, whose state is its input and its output.

mod handle;
mod state;

pub use handle::Workflow;
pub use state::{WorkflowState, WorkflowUpdate};
