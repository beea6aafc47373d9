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
