//! The server's routes, called in process.

mod assistants;
mod crons;
mod first_program;
mod harness;
mod http;
mod inspector;
mod mcp;
mod run_errors;
mod run_faults;
mod run_rig;
mod runs;
mod store;
mod streams;
mod thread_errors;
mod thread_rig;
mod threads;
mod upgrade;
#[cfg(feature = "webhooks")]
mod webhooks;
mod woken;
