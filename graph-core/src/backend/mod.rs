//! The databases that come with stepgraph.
//!
//! Each one implements both storage traits: `Checkpointer` for threads, and `StoreBackend` for the
//! store. None of them knows what a record or an item means. `memory` lasts as long as the process,
//! `sled` is a folder that one process uses, and `postgres` is shared by any number of processes.
//! `encrypted` is not a database, but wraps any of them. All must pass `testing::conformance`.

mod compacted;
#[cfg(feature = "encryption")]
mod encrypted;
mod item_changes;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod sled;

pub use compacted::Compacted;
#[cfg(feature = "encryption")]
pub use encrypted::Encrypted;
pub use memory::MemoryCheckpointer;
#[cfg(feature = "postgres")]
pub use postgres::PostgresCheckpointer;

pub use self::sled::{Restored, Salvaged, SledCheckpointer};
