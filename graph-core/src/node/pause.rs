//! Why a task or a graph stops before it has a result.

/// When tasks stop for different reasons, the greater one is the reason of their graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pause {
    /// It waits for something outside the run, or stands at a breakpoint.
    Waiting = 1,
    /// The run was asked to start no more work.
    Drained = 2,
}
