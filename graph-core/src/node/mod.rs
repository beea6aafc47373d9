//! Nodes, and what a running node can do.

mod context;
mod host;
mod policy;
mod question;
mod route;
mod signal;
mod step;
mod wait;

use std::borrow::Cow;

use crate::error::NodeResult;
use crate::state::State;
use crate::value::Data;
pub use context::{Context, Key};
pub(crate) use context::{Pause, Place, Scope};
pub(crate) use host::{Extensions, Host};
pub(crate) use policy::timed_out;
pub use policy::{Policy, Retry};
pub use question::{Answer, Asked, PendingQuestion, Question, QuestionId};
pub(crate) use question::{Given, json_answer};
pub use route::{
    END, Goto, Handle, NoPayload, NodeId, NodeOutput, Route, Routes, START, Successor,
};
pub(crate) use route::{Jump, Next, Payload, RouteType, decode_payload};
pub(crate) use signal::{Signal, Watcher};
pub use signal::{TaskEnd, TaskInfo, Topic};
pub use step::{Step, StepCall};
pub use wait::Interrupt;

/// One unit of work in a graph. Write one with [`#[node]`](macro@crate::node) on a function, or
/// with [`#[derive(Node)]`](macro@crate::Node) on a struct that has dependencies.
///
/// By hand:
///
/// ```
/// use stepgraph::{Context, Node, NodeResult, State};
///
/// #[derive(State, Clone, Default)]
/// struct Tally {
///     #[state(add)]
///     total: u64,
/// }
///
/// struct Add(u64);
///
/// impl Node for Add {
///     type State = Tally;
///     type Input = ();
///     type Output = TallyUpdate;
///
///     fn name(&self) -> std::borrow::Cow<'static, str> {
///         format!("add_{}", self.0).into()
///     }
///
///     async fn call(&self, _: &Tally, (): (), _: &Context) -> NodeResult<TallyUpdate> {
///         Ok(Tally::update().total(self.0))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a node",
    note = "put `#[node]` on an async function, or `#[derive(Node)]` on a struct"
)]
pub trait Node: Send + Sync + 'static {
    /// The state of the graphs that it can be part of.
    type State: State;

    /// What a fan-out sends to each of its tasks; `()` for an ordinary node.
    type Input: Data;

    /// The state's update, alone or paired with where to go.
    type Output: NodeOutput<Update = <Self::State as State>::Update>;

    /// The name under which its work is stored. Renaming it needs an alias.
    fn name(&self) -> Cow<'static, str>;

    /// Its retries and timeout.
    fn policy(&self) -> Policy {
        Policy::new()
    }

    /// Does the work. After a pause, a failure or a crash it starts again from the top, so put
    /// effects in [`Context::step`].
    // Not `run`: a derived node without its own `run` would then compile, and recurse for ever.
    fn call(
        &self,
        state: &Self::State,
        input: Self::Input,
        ctx: &Context,
    ) -> impl Future<Output = NodeResult<Self::Output>> + Send;
}
