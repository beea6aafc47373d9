//! Reported deals, from files or from the ministry's API.
//!
//! `tables` and `xml` turn each format into rows of text. `deals` reads those with `columns` and
//! `cells`, and `buildings` and `codes` tell where each deal is. `rows` holds the result and searches it.

mod api;
mod api_failure;
mod buildings;
mod cells;
mod codes;
mod columns;
mod complexes;
mod deals;
mod fetched;
mod rows;
mod tables;
mod xml;

pub(super) use api::Api;
pub use api::DealsApi;
pub(super) use codes::{Codes, table_encoding};
pub(in crate::estate) use complexes::Complexes;
pub(super) use deals::read as read_deals;
pub(super) use fetched::FetchedNames;
pub(super) use rows::Market;
pub(in crate::estate) use rows::Places;
