//! Reading a person's own figures from a message.
//!
//! `scan` finds the words of `lexicon` and the `numbers`. `labels` pairs each sum with its label, and
//! `subject` tells whether the message is about risk or a loan. `roles` then says what each sum is,
//! and `reading` applies the sums to the earlier figures, with `sums`, `burdens` and `terms`.

mod burdens;
mod labels;
mod lexicon;
mod numbers;
mod reading;
mod release;
mod roles;
mod scan;
mod subject;
mod sums;
mod terms;

pub(in crate::estate) use reading::{Reading, read};
pub(in crate::estate) use subject::Subject;
