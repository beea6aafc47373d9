//! Looking after a database without the programs that wrote it.
//!
//! Everything here works on records and summaries alone. Whatever changes a thread does so with one
//! atomic write, which is refused if a run has written in the meantime.

mod export;
mod export_format;
mod import;
mod internal;
mod operate;
mod prune;
mod rewind;
mod threads;

pub use export_format::Transferred;
pub use prune::Keep;
pub use threads::{Archive, ThreadView};
