//! What all of the readers of a message share: its languages, its plain form and its sums of money.

#[macro_use]
mod language;

mod amount;
mod fold;

pub(super) use amount::{MAN, NUMBER, amounts, grouped, in_korean, money, number};
pub(super) use fold::folded_letters;
pub(super) use language::Language;
