//! Puts what a turn has found into words. Each file here writes one part of the reply.

mod care;
mod dangers;
mod medicines;
mod questions;
mod readings;
mod reply;
mod summary;
mod writer;

#[cfg(test)]
pub(super) use care::plans;
pub(super) use reply::write;
