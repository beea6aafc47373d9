//! The server's routes, called in process.

mod harness;
mod http;
mod run_faults;
mod run_rig;
mod runs;
mod streams;
mod threads;
mod upgrade;
#[cfg(feature = "webhooks")]
mod webhooks;
