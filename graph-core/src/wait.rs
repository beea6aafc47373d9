//! What a node can wait for with [`Context::first`](crate::Context::first), and what a thread is
//! seen to wait for.
//!
//! The end of a child is an alternative too: see [`Child::ended`](crate::Child::ended).

pub use crate::node::alternative::{Alternative, Alternatives, First, after, answer, at, signal};
pub use crate::node::{Reason, Waiting};
