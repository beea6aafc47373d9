//! Cutting a message into typed parts that account for all of it.
//!
//! [`Parse::new`] runs the steps, and each reads only what the earlier ones left in the `Scan`:
//!
//! | Step | Reads | With |
//! |---|---|---|
//! | `places` | The names of places | `romanize` |
//! | `bounds` | Sums, sizes, floors and dates, and the bounds on them | `measures`, `numerals` |
//! | `lexicon` | The words of `words.tsv` | |
//! | `rejection` | "Not that" | |
//! | `names` | The names of complexes | `complexes`, `spelling` |
//! | `leftovers` | What remains, which the answer quotes back | `harmless` |

mod bounds;
mod complexes;
mod harmless;
mod leftovers;
mod lexicon;
mod measures;
mod names;
mod numerals;
mod parts;
mod places;
mod rejection;
mod romanize;
mod scan;
mod spelling;

pub(super) use leftovers::{has_leftovers, quotations};
pub(super) use lexicon::pattern;
pub(super) use parts::Parse;
pub(in crate::estate) use parts::Setting;
pub(in crate::estate) use places::Gazetteer;
pub(super) use scan::{Meaning, Part, Span};
