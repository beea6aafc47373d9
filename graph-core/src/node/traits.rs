//! The trait that users' nodes implement.

use std::borrow::Cow;

use super::context::Context;
use super::policy::Policy;
use super::route::NodeOutput;
use crate::error::NodeResult;
use crate::state::State;
use crate::value::Data;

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
    // The derive calls the struct's own `run` method. If this method had the same name, a struct
    // that lacks one would still compile, and recurse for ever.
    fn call(
        &self,
        state: &Self::State,
        input: Self::Input,
        ctx: &Context,
    ) -> impl Future<Output = NodeResult<Self::Output>> + Send;
}
