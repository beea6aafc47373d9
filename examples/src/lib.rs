//! The programs are in `examples/`. This file only makes the README's program a test.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
