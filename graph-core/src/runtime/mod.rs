//! Running graphs.
//!
//! Every way of running a thread, from `start` to `recover`, builds a `RunRequest` and takes the same
//! path:
//!
//! | File | Job |
//! |---|---|
//! | `thread`, `run`, `stream`, `background` | The public entries, which build the request |
//! | `admit` | Loads the thread, and refuses a request that does not fit it |
//! | `claim` | Makes the run's first write: its claim, with the input or answers |
//! | `execute` | Takes the run from its claim to its stop |
//! | `driver` | The loop over supersteps, for the root graph and for each subgraph |
//! | `parallel`, `task`, `call_node` | Run a superstep's tasks, one task's attempts, and one attempt |
//! | `commit` | Ends a superstep: merges it, records it and prepares its events |

mod admit;
mod background;
mod call_node;
mod claim;
mod commit;
mod driver;
mod event;
mod execute;
mod graph;
mod loaded;
mod outcome;
mod parallel;
mod read_back;
mod request;
mod run;
mod status;
mod stream;
mod subgraph;
mod task;
mod thread;
mod time_slice;

pub use background::Background;
pub use event::Event;
pub use graph::Graph;
pub use outcome::Outcome;
pub use run::Run;
pub use status::{Status, SubgraphStatus, UnfilledJoin};
pub use stream::Events;
pub use thread::{StateEdit, Thread};
