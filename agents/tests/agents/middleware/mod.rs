//! The ready middleware: what ran and what the model was sent, also after a pause and a restart.

mod budget;
mod detectors;
mod failures;
mod recall;
mod redact;
mod summarize;
mod support;
mod tool_limit;
mod tools;
mod trim;
