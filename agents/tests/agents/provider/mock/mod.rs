//! A strict loopback server for each wire. It refuses what the provider refuses, and streams what a
//! script tells it to say.
//!
//! The rules come from the providers' SDKs, docs and error reports. They share no code with the
//! client. Every mock plays a model that thinks before it answers.

mod anthropic;
mod completions;
mod gemini;
mod ollama;
mod responses;
mod rules;
mod script;
mod server;

pub(super) use script::{End, Say, THINKING_TOKENS, THOUGHT};
pub(super) use server::{KEY, Mock, Wire};
