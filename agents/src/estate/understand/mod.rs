//! The planner: from a message and the conversation so far, to an intent and its needs.
//!
//! Every part of a message is applied, is harmless, or is quoted back as not applied.
//!
//! 1. `parse` cuts the message into typed parts with spans. `lease`, `law` and `finance` read the same
//!    message for their own topics.
//! 2. `message` gathers the readings. `topics` and `intent` decide which of them count, and
//!    `named_places` which places are meant.
//! 3. `refocus` applies the parts to the conversation's [`Focus`], with `view` and `filter`.
//! 4. `needs` says what to look up.
//!
//! [`plan()`] runs them all. Where the rules leave words unread, `model_reading` can fill them in.

mod filter;
mod focus;
mod intent;
mod message;
mod model_reading;
mod named_places;
mod needs;
mod parse;
mod plan;
mod refocus;
mod topics;
mod view;

pub(super) use focus::{Focus, Understanding};
pub(super) use model_reading::{INSTRUCTIONS, ModelReading};
pub(super) use parse::{Gazetteer, Setting};
pub(super) use plan::{Planned, plan, warm_up};
