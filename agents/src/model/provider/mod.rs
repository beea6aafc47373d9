//! Real models.
//!
//! A call goes through these files in order. `name` and `target` choose the server. `outgoing` fits
//! the request to what the server takes, and a file of `wire` writes it. `http` sends it, and the
//! same file of `wire` reads each event into a `draft` of the reply.
//!
//! The five main wires are spoken here and not through `genai`, which hides how a stream ended and
//! rewrites the names of models and tools. `genai` supplies the vendors' addresses and key
//! variables, and the wires in `wire::delegated`.

mod client;
mod draft;
mod embed;
mod failure;
mod http;
mod identifiers;
mod media;
mod name;
mod outgoing;
mod quirks;
mod schema;
mod target;
mod wire;

pub use client::Provider;
