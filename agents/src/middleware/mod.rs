//! Hooks around an agent's model and tools. The ready ones here use the same [`Middleware`] trait
//! as yours.

mod calls;
mod hooks;
mod output;
mod steering;

pub use calls::{ModelCall, ModelOutput, ToolRequest};
pub(crate) use hooks::{LastToolStep, Layer};
pub use hooks::{Middleware, NextModel, NextTool};
pub use output::Output;
pub use steering::{Steer, Steering};
