//! What a thread's tasks did, and when: their steps, attempts, waits, calls and children.
//!
//! [`History::spans`](crate::History::spans) reads it from the records that a run writes anyway.

pub use crate::log::{Span, SpanKind};
