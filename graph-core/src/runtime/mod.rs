//! Running graphs. Every way of running leads through `execute` to the one `driver`.

mod background;
mod begin;
mod commit;
mod driver;
mod event;
mod execute;
mod graph;
mod loaded;
mod parallel;
mod request;
mod run;
mod status;
mod stream;
mod subgraph;
mod task;
mod thread;

pub use background::Background;
pub use event::Event;
pub use graph::Graph;
pub use run::Run;
pub use status::{Outcome, Status, SubgraphStatus, UnfilledJoin};
pub use stream::Events;
pub use thread::{StateEdit, Thread};
