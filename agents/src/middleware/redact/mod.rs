//! Redaction. A `detector` finds sensitive text, `rules` replace it with placeholders, and `middleware`
//! applies the rules to an agent's messages.

mod detector;
mod middleware;
mod rules;

pub use detector::Detector;
pub use middleware::Redact;
