//! The interface between the runtime and the database that keeps its threads.
//!
//! To a database, a thread is a list of numbered [`Records`], whose bytes it never interprets, and
//! one [`Summary`], which says enough about the thread to find it with a [`Query`]. Every change is
//! a [`Write`], which stores records and a new summary in one atomic step.
//!
//! A write is a compare-and-swap. It names the [`Tip`] that the stored summary must have, and is
//! refused if the thread has moved on. That is how a thread has one writer at a time, even when
//! several processes share the database.
//!
//! Whoever waits for threads lists those that are due, and then follows their [`ThreadChanges`].
//!
//! Implement [`Checkpointer`] to keep threads in a database of your own, and test it with
//! [`conformance`](crate::testing::conformance).

mod changes;
mod channels;
mod checkpointer;
pub(crate) mod index;
pub(crate) mod internal_ids;
mod phase;
mod query;
mod records;
mod summary;
pub(crate) mod terms;
mod write;

pub use changes::{Notifier, ThreadChange, ThreadChanges};
#[cfg(feature = "postgres")]
pub(crate) use channels::Subscribers;
#[cfg(any(feature = "encryption", feature = "postgres"))]
pub(crate) use channels::Transport;
pub use channels::{Channels, Delivery, Subscription};
pub use checkpointer::Checkpointer;
#[doc(hidden)]
pub use checkpointer::ImmediateAppend;
pub(crate) use checkpointer::{earliest_due, list_matching};
#[doc(hidden)]
pub use index::{IndexPage, IndexScan};
pub use phase::Phase;
pub use query::Query;
pub use records::Records;
pub use summary::{Summary, Tip};
pub(crate) use summary::{ThreadHeader, check_thread_id};
pub use write::Write;
pub(crate) use write::{INPUT_SOURCE, WriteMode};
