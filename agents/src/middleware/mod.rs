//! Hooks around an agent's model and tools. The ready ones here use the same [`Middleware`] trait
//! as yours.
//!
//! Add one with [`Agent::with`](crate::agent::Agent::with). The first that is added is outermost.
//!
//! | To | Use |
//! |---|---|
//! | Keep a request short | [`Trim`], [`Summarize`], [`ClearResults`], [`Remember`] |
//! | Offer fewer tools | [`SelectTools`], [`SearchTools`] |
//! | Set limits | [`Budget`], [`ToolLimit`], [`RequireApproval`], [`Redact`] |
//! | Go on after a failure | [`Fallback`], [`RetryTools`] |
//! | Give the model more to work with | [`Todos`], [`ReuseTool`], and with the feature `files`, `Files` and `Skills` |
//! | Shape a turn | [`Output`], [`Steering`] |

mod approve;
mod budget;
mod calls;
mod clear_results;
mod fallback;
#[cfg(feature = "files")]
mod files;
mod hooks;
mod notice;
mod output;
mod redact;
mod remember;
mod retry_tools;
mod reuse_tool;
mod search_tools;
mod select_tools;
mod size;
#[cfg(feature = "files")]
mod skills;
mod steering;
mod summarize;
mod todos;
mod tool_limit;
mod trim;

pub use approve::RequireApproval;
pub use budget::{Budget, BudgetSpent, Measure};
pub use calls::{ModelCall, ModelOutput, ToolRequest};
pub use clear_results::ClearResults;
pub use fallback::Fallback;
#[cfg(feature = "files")]
pub use files::{Access, Files};
pub(crate) use hooks::{LastToolStep, Layer};
pub use hooks::{Middleware, NextModel, NextTool};
pub use output::Output;
pub use redact::{Detector, Redact};
pub use remember::Remember;
pub use retry_tools::RetryTools;
pub use reuse_tool::ReuseTool;
pub use search_tools::SearchTools;
pub use select_tools::SelectTools;
#[cfg(feature = "files")]
pub use skills::Skills;
pub use steering::{Steer, Steering};
pub use summarize::Summarize;
pub use todos::{Todo, TodoStatus, Todos};
pub use tool_limit::ToolLimit;
pub use trim::Trim;
