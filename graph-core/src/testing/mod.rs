//! Help for your own tests.
//!
//! [`NodeTest`] runs one node with scripted answers, without a graph around it. [`conformance`]
//! checks that a database of your own keeps the rules that the runtime relies on. To test timers
//! and deadlines in a whole graph, give it a [`ManualClock`](crate::ManualClock).

pub mod conformance;
mod node;

pub use node::NodeTest;
