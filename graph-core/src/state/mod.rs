//! Typed state, its updates and the reducers that merge them.
//!
//! A graph works on one [`State`], which is a struct of yours. A node never changes the state. It
//! returns an [`Update`], which holds a [`Change`] for each field, and the runtime applies the
//! updates when the superstep ends. A change either replaces its field or gives inputs to the
//! field's [`Reducer`], which is how parallel tasks can all contribute to one field.
//!
//! ```
//! use stepgraph::State;
//!
//! #[derive(State, Clone, Default)]
//! struct Report {
//!     title: String,
//!     #[state(append)]
//!     findings: Vec<String>,
//! }
//!
//! let mut report = Report::default();
//! report.apply(Report::update().title("Draft").findings(["first"]))?;
//! report.apply(Report::update().title("Final").findings(["second"]))?;
//! assert_eq!(report.title, "Final");
//! assert_eq!(report.findings, ["first", "second"]);
//! # Ok::<(), stepgraph::Error>(())
//! ```
//!
//! The runtime learns the fields of a state from its [`Schema`], which the derive fills in. Each
//! field is stored under its own name, so a state can gain fields while threads are paused. Other
//! changes to a state take a [`Migration`].

// The parts of one field.
mod change;
mod field;
mod operators;
mod reducer;
mod reducible;
mod upsert;

// A stored state, seen without its Rust type.
mod migration;
mod values;

// `schema` defines `Schema`, and each of the others gives it the methods for one job.
mod encode;
mod merge;
mod read_back;
mod schema;
mod upgrade;

pub use crate::value::Blob;
pub use change::{Change, NoInput};
pub use field::Lens;
pub(crate) use merge::OpLog;
pub use migration::Migration;
pub(crate) use operators::writes_to_json;
pub(crate) use read_back::unreadable;
pub use reducer::Reducer;
pub use reducible::{List, Map, Number};
pub use schema::{FieldOptions, Schema, State, Update};
pub use upsert::{Edit, Identified};
pub use values::Values;
