//! Running graphs.
//!
//! Every way of running a thread, from `start` to `recover`, builds a `RunRequest` and takes the same
//! path:
//!
//! | File | Job |
//! |---|---|
//! | `thread`, `run`, `stream` | The public entries, which build the request |
//! | `admit`, `waits` | Load the thread, refuse a request that does not fit it, and end its waits |
//! | `claim` | Makes the run's first write: its claim, with the input or answers |
//! | `execute` | Takes the run from its claim to its stop |
//! | `driver` | The loop over supersteps, for the root graph and for each subgraph |
//! | `parallel`, `task`, `call_node` | Run a superstep's tasks, one task's attempts, and one attempt |
//! | `commit`, `commit_events` | End a superstep: merge it, record it and prepare its events |
//! | `subgraph`, `call`, `nested` | Give a graph inside a task a driver of its own |
//! | `unwind`, `cleanup` | Undo a task's steps, and take a cancelled graph through its clean-up |
//! | `signal`, `child`, `attend` | Reach other threads, and do what one needs of an engine |
//! | `loaded`, `thread_cache` | A thread in memory, between two runs |
//! | `status`, `outcome`, `event` | What a caller gets back |

mod admit;
mod attend;
mod call;
mod call_node;
mod callable;
mod child;
mod claim;
mod cleanup;
mod commit;
mod commit_events;
mod driver;
mod event;
mod execute;
mod graph;
mod loaded;
mod nested;
mod node_cache;
mod outcome;
mod parallel;
mod precheck;
mod read_back;
mod request;
mod run;
mod signal;
mod status;
mod stream;
mod subgraph;
mod task;
mod thread;
mod thread_cache;
mod time_slice;
mod unwind;
mod waits;

pub(crate) use attend::Attended;
pub use callable::Callable;
pub use child::{Child, ChildPrefix, Spawn};
pub use event::Event;
pub use graph::Graph;
pub use outcome::Outcome;
pub(crate) use request::{RunKind, RunOptions};
pub use run::Run;
pub use signal::SendSignal;
pub use status::{Status, SubgraphStatus, UnfilledJoin};
pub use stream::Events;
pub use thread::{StateEdit, Thread};
