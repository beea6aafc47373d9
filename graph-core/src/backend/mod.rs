//! The databases that come with stepgraph. Each keeps both threads and the store.

#[cfg(feature = "encryption")]
mod encrypted;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod sled;

#[cfg(feature = "encryption")]
pub use encrypted::Encrypted;
pub use memory::MemoryCheckpointer;
#[cfg(feature = "postgres")]
pub use postgres::PostgresCheckpointer;

pub use self::sled::SledCheckpointer;

/// A database's size around its compaction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Compacted {
    /// The bytes that it took.
    pub before: u64,
    /// The bytes that it takes now.
    pub after: u64,
}
