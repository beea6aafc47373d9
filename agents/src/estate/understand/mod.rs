//! The planner: from a message and the conversation so far, to an intent and its needs.
//!
//! Every part of a message is applied, is harmless, or is quoted back as not applied.
//!
//! 1. `parse` cuts the message into typed parts with spans. Its words and rules are the tables in
//!    this folder. `lease`, `law` and `finance` read the same message for their own topics.
//! 2. `intent` decides which readings count.
//! 3. `refocus` applies the parts to the conversation's [`Focus`].
//! 4. `needs` says what to look up.

mod bounds;
mod complexes;
mod focus;
mod harmless;
mod intent;
mod leftovers;
mod lexicon;
mod measures;
mod names;
mod needs;
mod numerals;
mod parse;
mod places;
mod plan;
mod refocus;
mod rejection;
mod romanize;
mod scan;
mod spelling;
mod told;
mod whereabouts;

pub(super) use focus::{Focus, Understanding};
pub(super) use parse::Setting;
pub(super) use places::Gazetteer;
pub(super) use plan::{Planned, plan, warm_up};
pub(super) use told::{INSTRUCTIONS, Told};
