//! Functions that a model can call.
//!
//! ```
//! use stepgraph::NodeResult;
//! use stepgraph_agents::tool::{ToolContext, tool};
//!
//! /// Pays money back.
//! #[tool]
//! async fn refund(
//!     order: u64,
//!     /// The amount in cents.
//!     cents: u64,
//!     call: &ToolContext,
//! ) -> NodeResult<String> {
//!     Ok(format!("{cents} cents for order {order}, reference {}", call.idempotency_key()))
//! }
//!
//! let refund = refund().needs_approval();
//! assert_eq!(refund.spec().description, "Pays money back.");
//! ```
//!
//! [`Tool::from_fn`] makes a tool of a closure, [`sub_agent`] of another agent, and [`handoff`] of a
//! route.

mod arguments;
mod context;
mod definition;
mod handoff;
mod output;
mod sub_agent;

pub use context::{Invocation, NoState, NoUpdate, ToolContext};
pub(crate) use definition::Exits;
pub use definition::{IntoTool, Tool};
pub use handoff::{Handoff, handoff};
pub use output::{IntoToolOutput, ToolOutput};
pub use stepgraph_macros::tool;
pub use sub_agent::{sub_agent, sub_agent_sharing};
