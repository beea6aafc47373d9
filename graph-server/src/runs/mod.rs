//! Runs, on the core's engine. The engine schedules and stores them; this module translates.

// From a request to an accepted run.
mod accept;
mod answers;
mod body;
mod config;
mod entry;
mod prepare;

// Reading, following and stopping runs.
mod cancel;
mod elsewhere;
mod follow;
mod record;
mod result;

// What the engine calls, and what happens beside it.
mod hooks;
mod housekeeping;
mod identity;
mod temporary;
mod upgrade;
#[cfg(feature = "webhooks")]
mod webhook;
#[cfg(feature = "webhooks")]
mod webhook_client;

pub(crate) use accept::{Submission, submit};
pub(crate) use body::{OnDisconnect, RunBody};
pub(crate) use cancel::{CancelAction, cancel, cancel_all, until_ended};
pub(crate) use config::check_config;
pub(crate) use follow::Follower;
pub(crate) use hooks::attach;
pub(crate) use housekeeping::keep_house;
pub(crate) use prepare::prepare;
pub(crate) use record::{RunRecord, delete, find, forget_all, list, open_runs};
pub(crate) use upgrade::upgrade;
#[cfg(feature = "webhooks")]
pub(crate) use webhook::webhook_engine;
