//! What the test programs and the integration tests share.

#![allow(missing_debug_implementations, missing_docs)]

pub mod crash;
pub mod format_2;
#[expect(dead_code, reason = "the runtime's own tests use the rest of it")]
#[path = "../../graph-core/tests/runtime/probe.rs"]
mod probe;
pub mod scenario;
