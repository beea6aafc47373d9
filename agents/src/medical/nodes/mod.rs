//! The nodes of the assistant's graph, in the order of a turn.

mod extract;
mod profiles;
mod reasoning;
mod respond;
mod safety;
mod shared;

pub(super) use extract::{Extract, MAX_MESSAGE};
pub(super) use profiles::UpdateProfile;
pub(super) use reasoning::{Decide, Expand, Prune, Weigh, WholeHistory};
pub(super) use respond::Respond;
pub(super) use safety::CheckSafety;
pub(super) use shared::Shared;
