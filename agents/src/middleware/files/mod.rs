//! Files for an agent: in its state, in the store, or under a folder of the disk.
//!
//! `middleware` makes the tools. They read through a `Workspace`, which applies the `Layout` of
//! mounts and rules, and they change files through `write`.

mod change;
pub(super) mod folder;
mod layout;
pub(super) mod listing;
mod middleware;
mod overwritten;
pub(super) mod page;
pub(super) mod path;
mod read;
mod results;
mod stored;
pub(super) mod text;
mod workspace;
mod write;

pub use layout::Access;
pub use middleware::Files;
