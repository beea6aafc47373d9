//! Nodes that search only for what a conversation lacks, and ask the person when unsure.
//!
//! A turn has *needs*. Each search result stays in the state as [`Evidence`]. For each need, tier 1
//! judges the best evidence, tier 2 checks its quality, and tier 3 asks. Implement [`Source`] for
//! your data and [`Reusing`] for your state, then add the nodes with [`Reuse`].
//! `examples/reuse.rs` in the repository is a whole program.

mod grounds;
mod metrics;
mod nodes;
mod plan;
mod policy;
mod search;
mod source;

pub use metrics::Metrics;

pub use grounds::{Action, Reason};
pub use nodes::{Choice, Confirm, Offer, Reuse, Tiers};
pub use plan::{Decision, Evidence, Plan, Verdict};
pub use policy::Policy;
pub use source::{Changes, Fields, Match, Reusing, Rules, Source};
