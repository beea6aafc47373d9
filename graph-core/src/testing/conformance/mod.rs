//! The tests that every [`Checkpointer`](crate::Checkpointer) and
//! [`StoreBackend`](crate::store::StoreBackend) must pass.
//!
//! Call them from a test of your own. They use random names and, if they pass, remove what they
//! wrote, so the database need not be empty.
//!
//! ```
//! # #[tokio::main] async fn main() {
//! use stepgraph::testing::conformance;
//!
//! let backend = stepgraph::MemoryCheckpointer::new();
//! conformance::check_checkpointer(&backend).await;
//! conformance::check_store(&backend).await;
//! # }
//! ```

mod atomic;
mod checkpointer;
mod data;
mod store;
mod suite;
mod waking;

pub use checkpointer::check_checkpointer;
pub use store::check_store;
