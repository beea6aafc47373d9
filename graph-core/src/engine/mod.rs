//! One engine for all that happens to threads when nobody is calling them: runs that were accepted
//! for now or later, recovery, timers, signals, children and schedules. See [`Engine`].

// An accepted run is written to its thread's `Queue`, which then has a wake time. The `Dispatcher`
// lists what is due, and its `Agenda` gives each thread a `Job` when there is room. The job takes the
// thread's `Turn`: `plan` says which run is next, `carry_out` takes that run to its end, and a `Launch`
// runs the graph.

// What is stored, and the rules by which it changes. None of this does I/O.
mod by_name;
mod cron;
mod plan;
mod queue;
mod run_state;
mod schedule_log;
mod stored_run;

// Finding out what is due, and giving each job a task.
mod agenda;
mod board;
mod dispatcher;
mod groups;
mod job;

// What a job does.
mod carry_out;
mod crashes;
mod launch;
mod queue_io;
mod suspects;
mod tick;
mod turn;

// The public entries.
mod accept;
mod accepted;
mod background;
mod runs;
mod schedule;
mod schedule_status;
mod schedules;
mod serve;
mod setup;

pub use accept::Accept;
pub use accepted::{AcceptedRun, RunInfo, RunStatus};
pub use background::Background;
pub use cron::CatchUp;
pub use queue::IfBusy;
pub use schedule::{Overlap, Schedule};
pub use schedule_status::ScheduleStatus;
pub use setup::Engine;

#[cfg(test)]
pub(crate) mod format_tests;
