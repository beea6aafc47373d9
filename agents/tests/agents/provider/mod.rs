//! Providers: against a strict mock of each wire, and against `scripts/with-local-model`.

mod faults;
mod local;
mod mock;
mod programs;
mod replies;
mod requests;
mod strictness;
mod support;
