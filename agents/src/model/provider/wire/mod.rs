//! One file for each protocol. Its `body` writes a request and its `read` takes one event of the
//! reply. Neither does any I/O.

pub(super) mod anthropic;
pub(super) mod completions;
pub(super) mod delegated;
pub(super) mod gemini;
pub(super) mod ollama;
pub(super) mod responses;
mod shared;
