//! Threads, in the core's catalog. The catalog stores, finds and expires them; this module translates.

mod lookup;
mod state;
mod upgrade;
mod view;

pub(crate) use lookup::{FoundThread, graph_named_in, require};
pub(crate) use state::{checkpoint_id, empty_state, past_state, read_head, with_history_entry};
pub(crate) use upgrade::upgrade;
pub(crate) use view::{activity_of, outline, show, status_of};
