//! Key-value memory that threads share.
//!
//! A thread's state belongs to that thread alone. What must outlive a thread, or be seen by others,
//! goes into the [`Store`], under a namespace such as `["users", "ada"]` and a key. The store gives
//! it back as a typed value or as an [`Item`] with its times, and a [`Search`] finds items by their
//! fields or, given an [`Embedder`], by the similarity of their text.
//!
//! The store does all the encoding, filtering and ranking itself, so a database only has to be an
//! ordered map from bytes to bytes. Implement [`StoreBackend`] to use one of your own.

mod backend;
mod embedding;
mod handle;
mod item;
mod key;
mod prefixed;
mod search;

pub use backend::StoreBackend;
pub use embedding::Embedder;
pub use handle::Store;
pub use item::Item;
pub(crate) use item::Stored;
pub use search::Search;
