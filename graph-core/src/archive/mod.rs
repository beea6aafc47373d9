//! Looking after a database without the programs that wrote it.
//!
//! Everything here works on records and summaries alone. Whatever changes a thread does so with one
//! atomic write, which is refused if a run has written in the meantime.

mod copy;
mod export;
mod export_format;
mod import;
mod internal;
mod operate;
mod prune;
mod rewind;
mod show;
mod threads;
mod verify;

pub use export_format::Transferred;
pub use prune::Keep;
pub use show::ThreadView;
pub use threads::Archive;
