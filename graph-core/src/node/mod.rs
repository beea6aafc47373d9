//! Nodes, and what a running node can do.
//!
//! A node is given a [`Context`], through which it records steps and waits. Behind the
//! context stand three things, each shared more widely than the last: the [`Attempt`] at one task,
//! the [`GraphScope`] of the graph or subgraph that the task belongs to, and the run's [`RunEnv`].
//!
//! | File | Job |
//! |---|---|
//! | `traits`, `route`, `policy` | What a node is, where it goes next, and how it is retried |
//! | `context`, `key`, `provided`, `extensions` | What a node is given |
//! | `step`, `step_info`, `compound`, `undo`, `keep_on_cancel` | Recorded effects, and what becomes of them after a failure or a cancel |
//! | `wait`, `alternative`, `choice`, `question`, `signal`, `take_signals` | The waits that a node asks for |
//! | `retries`, `limits`, `parking` | The waits that the runtime imposes |
//! | `attempt`, `work`, `branches`, `pause`, `run_env` | What a node and its driver share |
//! | `replay` | The rules for a node that runs again over its record |
//! | `events`, `status` | What those who watch a thread are shown |

pub(crate) mod alternative;
mod attempt;
mod branches;
mod choice;
mod compound;
mod context;
mod events;
mod extensions;
mod keep_on_cancel;
mod key;
mod limits;
mod parking;
mod pause;
mod policy;
mod provided;
mod question;
mod replay;
mod retries;
mod route;
mod run_env;
mod signal;
mod status;
mod step;
mod step_info;
mod take_signals;
mod traits;
mod undo;
mod wait;
mod work;

pub(crate) use attempt::{Attempt, GraphScope, TaskPosition};
pub use compound::CompoundStep;
pub use context::Context;
pub(crate) use events::{EventSender, RawEvent};
pub use events::{TaskEnd, TaskInfo, Topic, UnreadWork};
pub(crate) use extensions::Extensions;
pub use key::Key;
pub(crate) use pause::Pause;
pub(crate) use policy::timed_out;
pub use policy::{Policy, Retry};
pub(crate) use provided::Provided;
pub use question::{Answer, Asked, PendingQuestion, Question, QuestionId};
pub(crate) use question::{AnswerValue, json_answer};
pub(crate) use replay::{REPLAY_PATIENCE, list_keys};
pub(crate) use retries::Retries;
pub use route::{
    END, Goto, Handle, NoPayload, NodeId, NodeOutput, Route, Routes, START, Successor,
};
pub(crate) use route::{Jump, Next, Payload, RouteType, decode_payload};
pub(crate) use run_env::{PartialUpdate, RunEnv};
pub use signal::Signal;
pub(crate) use signal::SignalType;
pub use status::{Reason, StandingFailure, Waiting};
pub use step::StepCall;
pub use step_info::Step;
pub use traits::Node;
pub use wait::Interrupt;
