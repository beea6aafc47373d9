//! The data folder, its files as they are downloaded and saved, and the ministry's API.
//!
//! [`Data`] lists a `folder`, and gives each `file` to the reader of its part: `market`, `loans` or
//! `statutes`. Without a folder it reads the made-up files in `sample/`.

mod file;
mod folder;
mod loader;
mod loans;
mod market;
mod report;
mod statutes;

pub(super) use loader::{Data, Part};
pub use market::DealsApi;
pub(super) use market::{Complexes, Places};
