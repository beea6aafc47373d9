//! A model that calls tools until it has its answer.
//!
//! An agent is a graph of two nodes. `model` asks the model for a reply, and `tool` makes one of the
//! reply's calls. [Middleware](crate::middleware) runs inside both.

mod approval;
mod builder;
mod decisions;
mod dialogue;
mod history;
mod model_node;
mod tool_node;
mod unread;

pub use approval::ApproveCall;
pub use builder::Agent;
pub use decisions::Approval;
pub use dialogue::{Dialogue, DialogueUpdate};
