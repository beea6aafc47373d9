//! Help for your own tests. See also [`ManualClock`](crate::ManualClock).

pub mod conformance;
mod node;

pub use node::NodeTest;
