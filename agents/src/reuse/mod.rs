//! Nodes that search only for what a conversation lacks, and ask the person when unsure.
//!
//! A *need* is the parameters of one search, and each turn begins with a [`Plan`] that lists its
//! needs. The result of every search stays in the state as [`Evidence`], where it may serve a need
//! of a later turn. These nodes decide whether it does:
//!
//! | Node | What it does |
//! |---|---|
//! | `judge` (tier 1) | Finds and scores the best evidence for each need |
//! | `check_quality` (tier 2) | Decides from the scores whether to reuse, to search or to ask |
//! | `confirm` (tier 3) | Asks the person one question about all the doubtful needs |
//! | `search` | Searches for the needs that are left, and drops evidence that is of no more use |
//!
//! Evidence is scored only if it passes three *gates*: it comes from the source's present version,
//! it is younger than its lifetime, and [`Source::compare`] accepts it. No score, model or answer
//! overrides a gate.
//!
//! Implement [`Source`] for your data and [`Reusing`] for your state, then add the nodes with
//! [`Reuse`]. [`Policy`] holds the thresholds. `examples/reuse.rs` in the repository is a whole
//! program.
//!
//! Evidence stays in its thread, unless the source calls a need [public](Source::public) and you
//! [share](Reuse::share) a store. Shared evidence can also be [fetched ahead](Reuse::fetch_ahead).
//! [`ByContent`] is a ready source for documents and images.

mod ahead;
mod content;
mod decision;
mod evidence;
mod judge;
mod learning;
mod matching;
mod metrics;
mod nodes;
mod opinion;
mod plan;
mod policy;
mod question;
mod search;
mod serve;
mod share;
mod shared_store;
mod source;
mod state;
mod tiers;

pub use content::{ByContent, Content, ContentReader};
pub use decision::{Action, Decision, Reason};
pub use evidence::Evidence;
pub use matching::Match;
pub use metrics::Metrics;
pub use nodes::Reuse;
pub use plan::{Plan, Verdict};
pub use policy::Policy;
pub use question::{Choice, Confirm, Offer, Wording};
pub use serve::Served;
pub use source::{Rules, Source};
pub use state::{Changes, Fields, Reusing};
pub use tiers::Tiers;
