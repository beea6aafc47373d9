//! From a message to what it states: facts for the profiles, findings for the triage, and whose each is.

mod assertion;
mod details;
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
mod unread;

pub(super) use findings::is_finding;
pub(super) use focus::Focus;
pub(super) use message::{mentions, read};
pub(super) use numbers::MEASURES;
pub(super) use reading::{Finding, Reading};
use span::Span;
use text::Text;
pub(super) use unread::Unread;
