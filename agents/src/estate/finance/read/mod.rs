//! Reading a person's own figures from a message.
//!
//! Take "집값 5억, 전세 3억인데 근저당 1억은 말소한대요. 안전해요?". `reading` leads it through these phases:
//!
//! 1. `scan` finds the `numbers` and the words of `lexicon`. A **label** says what a sum is (집값,
//!    근저당), and a **cue** says what is asked or what happens to a figure (안전, 말소).
//! 2. `labels` pairs each sum with its label.
//! 3. `subject` tells whether the message is about risk or a loan.
//! 4. `roles` says what each sum is, with `unlabelled` and `conflicts` for the hard cases.
//! 5. `sums`, `burdens` and `terms` apply the message to the figures of earlier turns.
//!
//! There is no grammar. A word bears on a sum when it is near, by `Scan::distance`.

mod burdens;
mod conflicts;
mod denial;
mod labels;
mod lexicon;
mod numbers;
mod reading;
mod release;
mod roles;
mod scan;
mod stated;
mod subject;
mod sums;
mod terms;
mod unlabelled;

pub(in crate::estate) use reading::{Reading, read};
pub(in crate::estate) use subject::Subject;
