//! Files for an agent: in its state, in the store, or under a folder of the disk.
//!
//! `middleware` has the settings and the hooks, and `tools` lists the tools. They read through a
//! `Workspace`, which applies the `Layout` of mounts and rules, and they change files through `write`.

mod change;
pub(super) mod folder;
mod layout;
pub(super) mod listing;
mod middleware;
mod overwritten;
pub(super) mod page;
pub(super) mod path;
mod pattern;
mod read;
pub(super) mod refusal;
mod results;
mod stored;
pub(super) mod text;
mod tools;
mod workspace;
mod write;

pub use layout::Access;
pub use middleware::Files;
