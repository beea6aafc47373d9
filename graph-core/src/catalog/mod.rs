//! Threads as a service lists them: created before their first run, with metadata that can change at
//! any time, found by a search, and deleted when their lifetime ends. See [`Catalog`].

mod info;
mod matches;
mod search;
mod sweeper;
mod threads;

pub use crate::checkpoint::index::{Activity, SortBy};
pub use crate::log::Details;
pub use info::ThreadInfo;
pub use matches::Matches;
pub use search::Search;
pub use sweeper::Sweeper;
pub use threads::Catalog;

// Only the server needs these.
#[doc(hidden)]
pub use {crate::runtime::ChildPrefix, search::json_contains};
