//! Carries frames from the replica that makes them to the replicas whose clients read them.
//!
//! A replica with a client for a thread asks all others for that thread's frames. Each of them sends
//! those of its own that it still holds, and then the new ones, until the request is withdrawn or
//! runs out. Nothing is stored, and a frame that nobody has asked for is never sent. It all goes
//! through the database's channels, so it is encrypted if the database is.

mod incoming;
mod message;
mod outgoing;
mod replica;

pub(crate) use incoming::Interest;
pub(crate) use replica::Relay;
