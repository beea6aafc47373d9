//! What the test programs and the integration tests share.

#![allow(missing_debug_implementations, missing_docs)]

pub mod crash;
pub mod probe;
pub mod scenario;
