//! One stretch of work on a thread's timeline.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Serialize;

/// A task, or something that a task did. A span comes after its parent in their list.
///
/// It holds no state and no step's result. Format 1 stored fewer times, so its steps have no length.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// The position in the list of the span that this is a part of.
    pub parent: Option<usize>,
    /// What it is.
    pub kind: SpanKind,
    /// A task's node, or the key that the node gave.
    pub name: String,
    /// The path of the node, such as `research/fetch`. A call's path ends with its key.
    pub path: String,
    /// The graph of a call, the id of a child, or the name of the question, signal, child or limit
    /// that is waited for.
    pub subject: Option<String>,
    /// The tasks of one superstep have the same number here, and those of later ones higher numbers.
    pub superstep: usize,
    /// When it began. A task begins when a run finds it due.
    pub began_at: SystemTime,
    /// When it ended, if it has.
    pub ended_at: Option<SystemTime>,
    /// Why it failed, if it did.
    pub error: Option<String>,
    /// What a step has [used](crate::Step::add_usage).
    pub usage: BTreeMap<String, u64>,
}

/// The kinds of [`Span`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SpanKind {
    /// One run of a node, with all its attempts.
    Task,
    /// The last attempt at a step.
    Step,
    /// An earlier attempt at a task or a step, which failed.
    Attempt,
    /// A wait for an answer, a signal, a child, a limit or a time.
    Wait,
    /// A called graph.
    Call,
    /// The start of a child thread.
    Child,
}
