//! The index that spares a similarity search from reading every item.
//!
//! An index covers one namespace with those below it, and lives in this process's memory. Nothing
//! of it is stored, so it cannot disagree with the database after a crash, and holds nothing on the
//! disk that encryption would miss.
//!
//! It only proposes keys. The search reads each proposed item and tests it, so an item that has
//! been deleted, has expired or fails a filter is never returned. Before it proposes any, it asks
//! the back end which keys have been put since it last asked, so it knows of every acknowledged put.
//!
//! `vectors` finds the nearest vectors, `table` knows which keys have them, `namespace` keeps a
//! table up to date with the back end, and `registry` decides which namespaces have an index.

mod namespace;
mod registry;
mod table;
mod vectors;

pub(super) use namespace::{NamespaceIndex, Source};
pub(super) use registry::{Indexes, MIN_VECTORS};
pub(super) use table::VectorTable;
