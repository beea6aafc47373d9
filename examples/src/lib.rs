//! The programs are in `examples/`. This library gives one of them a model, and makes the manual's
//! programs tests.

mod stand_in;

pub use stand_in::researching_model;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/tutorial.md")]
#[doc = include_str!("../../docs/workflows.md")]
#[doc = include_str!("../../docs/middleware.md")]
#[doc = include_str!("../../docs/agents.md")]
#[doc = include_str!("../../docs/serving.md")]
#[doc = include_str!("../../docs/testing.md")]
struct Manual;
