//! Key-value memory that threads share.
//!
//! A thread's state belongs to that thread alone. What must outlive a thread, or be seen by others,
//! goes into the [`Store`], under a namespace such as `["users", "ada"]` and a key. The store gives
//! it back as a typed value or as an [`Item`] with its times, and a [`Search`] finds items by their
//! fields or, given an [`Embedder`], by the similarity of their text. A [`Transaction`] changes
//! several items at once, and only if nobody else has changed them first.
//!
//! The store does all the encoding, filtering and ranking itself, so a database only has to be an
//! ordered map from bytes to bytes. Implement [`StoreBackend`] to use one of your own.

mod atomic_write;
mod backend;
mod embedding;
mod handle;
#[cfg(feature = "similarity-index")]
mod index;
mod item;
mod key;
#[cfg(feature = "similarity-index")]
mod nearest;
#[cfg(test)]
#[cfg(feature = "similarity-index")]
mod nearest_tests;
mod prefixed;
mod puts;
mod scan;
mod search;
mod transaction;
mod version;
mod wait;
mod watch;

pub use atomic_write::{AtomicWrite, NewValue};
pub use backend::StoreBackend;
pub use embedding::Embedder;
pub use handle::Store;
pub use item::Item;
pub(crate) use item::Stored;
pub(crate) use puts::{Cursor, PutLog, Puts};
pub use search::Search;
pub use transaction::Transaction;
pub use version::Version;
#[cfg(feature = "postgres")]
pub(crate) use watch::key_digest;
pub use watch::{Watch, Watchers};
