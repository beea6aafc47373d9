//! Computing and wording the answer. Every figure comes from here, and none from a model.
//!
//! `teams` turns a [`Turn`] into [`Findings`], and `framing` puts those between the `reading` of the
//! question and the notes on where they came from.

mod charts;
mod framing;
mod market;
mod reading;
mod series;
mod statistics;
mod teams;
mod turn;
mod words;

pub(super) use charts::charts;
pub(super) use framing::{late_note, question, reply, wording};
pub(super) use turn::{Findings, Turn};
pub(super) use words::describe;
