//! Hooks around an agent's model and tools. The ready ones here use the same [`Middleware`] trait
//! as yours.

mod calls;
#[cfg(feature = "files")]
mod files;
mod hooks;
mod output;
#[cfg(feature = "files")]
mod skills;
mod steering;

pub use calls::{ModelCall, ModelOutput, ToolRequest};
#[cfg(feature = "files")]
pub use files::{Access, Files};
pub(crate) use hooks::{LastToolStep, Layer};
pub use hooks::{Middleware, NextModel, NextTool};
pub use output::Output;
#[cfg(feature = "files")]
pub use skills::Skills;
pub use steering::{Steer, Steering};
