//! Questions of law: reading one, finding its articles, and quoting the part that answers.
//!
//! A turn uses three pure functions, in this order:
//!
//! 1. [`read()`] turns the message into a [`Question`]. Keep the question, since the next turn may
//!    follow it up. [`Question::topic`] is the `topic` of its `Need::Legal`.
//! 2. [`search()`] finds the articles for that topic. They are the need's evidence, and [`likeness`]
//!    and [`relevance`] say whether they serve a later need.
//! 3. [`answer()`] quotes from the evidence, and gives the reply's `articles`.
//!
//! Words and rules are data. `concepts.tsv` maps everyday words of both languages to concepts,
//! `topics.tsv` maps sets of concepts to topics, and `provisions.tsv` names each topic's paragraphs.

mod answer;
mod concepts;
mod laws;
mod message;
mod passage;
mod provisions;
mod question;
mod read;
mod reference;
mod search;
mod topics;

pub(super) use answer::answer;
pub(super) use question::{DEPOSIT_PROTECTION, Question};
pub(super) use read::{Reading, read};
pub(super) use search::{SEARCH_VERSION, likeness, relevance, search, words_to_embed};
