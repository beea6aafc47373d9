//! One engine for all that happens to threads when nobody is calling them: runs that were accepted
//! for now or later, recovery, timers, signals, children and schedules. See [`Engine`].

// What is stored, and the rules by which it changes. None of this does I/O.
mod cron;
mod plan;
mod queue;
mod run_state;
mod stored;

// Finding out what is due, and giving each job a task.
mod agenda;
mod board;
mod dispatcher;
mod job;
mod shares;

// What a job does.
mod carry_out;
mod crashes;
mod launch;
mod suspects;
mod tick;
mod turn;

// The public entries.
mod accept;
mod accepted;
mod background;
mod runs;
mod schedule;
mod schedules;
mod serve;
mod setup;

pub use accept::Accept;
pub use accepted::{AcceptedRun, RunInfo, RunStatus};
pub use background::Background;
pub use cron::CatchUp;
pub use queue::IfBusy;
pub use schedule::{Overlap, Schedule, ScheduleStatus};
pub use setup::Engine;

#[cfg(test)]
pub(crate) mod format_tests;
