//! The page, compiled in, and the layout and Markdown that it asks the server for.

mod files;
mod layout;
pub(crate) mod markdown;

pub(crate) use files::router;
pub(crate) use layout::{CalledGraph, Drawing, Layout};
