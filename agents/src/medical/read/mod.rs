//! From a message to what it states: facts for the profiles, findings for the triage, and whose each is.
//!
//! [`message`] runs the stages over a [`text`], which is the message in a plain form:
//!
//! 1. [`numbers`] and [`terms`] find the [`span`]s, each a fact at its place.
//! 2. [`assertion`] and [`tense`] give each its status, such as denied or stopped.
//! 3. [`findings`] finds the triage's findings, with its own words and its own rules of denial.
//! 4. [`speakers`] finds the words for people.
//! 5. [`tone`] reads what the message wants, and [`unread`] notes what was not understood.
//! 6. [`owner`] gives each span and finding to a person.
//! 7. [`details`] attaches times, intensities and doses.
//! 8. [`facts`] files the spans in the [`Reading`], under their people.

mod assertion;
mod details;
mod facts;
mod findings;
mod focus;
mod message;
mod numbers;
mod owner;
mod reading;
mod span;
mod speakers;
mod tense;
mod terms;
mod text;
mod tone;
mod unread;

pub(super) use findings::is_finding;
pub(super) use focus::Focus;
pub(super) use message::{mentions, read};
pub(super) use numbers::MEASURES;
pub(super) use reading::{Finding, Reading};
use span::Span;
use text::Text;
pub(super) use unread::Unread;
