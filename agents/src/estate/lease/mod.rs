//! Reviewing a lease, and drafting one.
//!
//! A turn uses this module in four steps:
//!
//! 1. [`checked_text`] gives the message's text with that of its attached files.
//! 2. [`read`] says whether that text asks for a review, and finds the clauses. Call it before any
//!    other reader, and hide its spans from them: a lease is full of sums, periods and legal words.
//!    Keep the [`Lease`] with the thread, and pass it back while the last turn was a review.
//! 3. The turn needs the articles that [`may_cite`] accepts, under [`Lease::hash`].
//! 4. [`review`] gives the answer.
//!
//! `parts` sorts a message into the lease and the person's own words, and `intent` tells from the
//! two whether a review is wanted.
//!
//! A clause is judged from its parts. `split` cuts the text into clauses and sentences. `sentence`
//! finds each statement's party, conditions and negations with the words of `words.tsv`. `rules`
//! holds the statements against `rules.tsv`, which names the rights of `rights.tsv`.

mod clause;
mod draft;
mod file;
mod follow_up;
mod formats;
mod intent;
mod numbering;
mod parts;
mod quantity;
mod reading;
mod review;
mod rules;
mod sentence;
mod split;
mod words;

pub(super) use clause::Lease;
pub(super) use draft::{Draft, draft};
pub use file::LeaseFile;
pub(super) use file::checked_text;
pub(super) use reading::{Reading, read};
pub use review::LeaseFinding;
pub(super) use review::{may_cite, review};
