//! The server's routes, called in process.

mod harness;
mod http;
