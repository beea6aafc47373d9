//! The programs are in `examples/`. This file only makes the manual's programs tests.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/tutorial.md")]
#[doc = include_str!("../../docs/workflows.md")]
#[doc = include_str!("../../docs/middleware.md")]
#[doc = include_str!("../../docs/serving.md")]
struct Manual;
