//! The assistant as a graph.
//!
//! ```text
//! understand → judge → check_quality → confirm → teams → respond → remember
//!      └─ off topic or unclear ─────────────────────────────┘
//! ```
//!
//! The three nodes after `understand` are those of [`crate::reuse`]. In `teams`, `search` runs first,
//! and then `analysis` or `document`. Nodes' names are stored with threads, so they may not change.

mod blanks;
mod respond;
mod state;
mod summary;
mod teams;
mod understand;
mod wiring;

pub(super) use state::Conversation;
pub(super) use understand::MAX_MESSAGE;
pub(super) use wiring::build;
