//! Nodes with their types erased.
//!
//! Every node has its own Rust type, with its own input and route, but a graph keeps its nodes in
//! one list. [`IntoNode`] therefore boxes a [`Node`], a closure or a subgraph as a [`Body`] when it
//! is added. The input and route types live on only in [`AnyNode`] and [`Handle`], where they let
//! the compiler check the wiring.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::de::value::{Error as DeserializeError, UnitDeserializer};

use super::outline::Outline;
use crate::error::{Error, NodeResult, Result};
use crate::node::{
    Context, Handle, Next, Node, NodeOutput, Payload, Policy, RouteType, decode_payload,
};
use crate::record::{Fields, Name, Progress};
use crate::state::State;
use crate::value::{Data, Value};

/// What a node returned, with its types erased: its update, and where it chose to go.
pub(crate) type Output<S> = (<S as State>::Update, Next);

/// The code of a node, which the runtime calls once for each attempt at a task.
///
/// All runs of a graph share one body, and may call it at the same time.
pub(crate) trait Body<S: State>: Send + Sync {
    /// Runs the node. `input` is `None` unless the task was started by a send.
    fn call<'a>(
        &'a self,
        state: &'a Arc<S>,
        input: Option<&'a Payload>,
        ctx: &'a Context,
    ) -> BoxFuture<'a, NodeResult<Output<S>>>;

    /// Returns the node as a subgraph, if it is one.
    fn as_subgraph(&self) -> Option<&dyn SubgraphBody<S>> {
        None
    }
}

/// What a parent graph with the state `S` can ask of a subgraph, besides running it.
///
/// The runtime implements this, since it takes the subgraph's own state type to read its progress.
pub(crate) trait SubgraphBody<S> {
    /// Returns the facts about the subgraph that do not depend on its state's type.
    fn outline(&self) -> &Outline;

    /// Migrates the stored progress of the subgraph's task at `path` to this version of the program.
    fn upgrade(&self, path: &[u32], progress: &mut Progress) -> Result<()>;

    /// Adds a view of this subgraph, and of each subgraph under way inside it, to `found`.
    ///
    /// `path` is the path of the subgraph's task, and `node` that of its node by name.
    fn inspect(
        &self,
        parent: &Arc<S>,
        path: &[u32],
        node: &str,
        progress: &Progress,
        found: &mut Vec<SubgraphView>,
    ) -> Result<()>;
}

/// How far an unfinished subgraph has come, as a thread's status shows it.
pub(crate) struct SubgraphView {
    /// The path of the subgraph's node, such as `research/fetch`.
    pub node: String,
    /// The subgraph's own state.
    pub values: Fields,
    /// The names of the subgraph's nodes that are due.
    pub next: Vec<Name>,
}

/// A node of any kind, for graphs with the state `S`.
///
/// `I` is the node's input, and `R` is the route that it returns.
#[must_use]
pub struct AnyNode<S: State, I = (), R = ()> {
    pub(super) definition: Definition<S>,
    types: PhantomData<Handle<I, R>>,
}

debug_by_name!(AnyNode<S, I, R>, [S: State, I, R]);

/// What a node brings to a graph by itself, before the builder wires and configures it.
pub(crate) struct Definition<S: State> {
    /// The node's own name. A graph may add the node under another.
    pub name: Name,
    pub body: Box<dyn Body<S>>,
    /// The retries and timeout that the node asks for.
    pub policy: Policy,
    /// The type of the routes that the node returns, if it returns any.
    pub route_type: Option<RouteType>,
    /// Decodes a stored input as the type that `body` expects.
    pub decode_input: fn(&Value) -> Result<Payload>,
}

impl<S: State, I: Data, R> AnyNode<S, I, R> {
    /// Wraps a body, which must expect inputs of type `I`.
    pub(crate) fn new(
        name: &str,
        body: impl Body<S> + 'static,
        route_type: Option<RouteType>,
    ) -> Self {
        let definition = Definition {
            name: name.into(),
            body: Box::new(body),
            policy: Policy::new(),
            route_type,
            decode_input: decode_payload::<I>,
        };
        Self {
            definition,
            types: PhantomData,
        }
    }

    /// Makes a node from a closure that takes the state, an input and the context.
    pub fn from_fn<O, F>(
        name: &str,
        body: impl Fn(Arc<S>, I, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        O: NodeOutput<Update = S::Update, Route = R>,
        F: Future<Output = NodeResult<O>> + Send + 'static,
    {
        let body = ClosureBody {
            closure: body,
            input: PhantomData,
        };
        Self::new(name, body, O::route_type())
    }

    /// Renames the node, so that a graph can have two nodes of one kind.
    pub fn named(mut self, name: &str) -> Self {
        self.definition.name = name.into();
        self
    }
}

/// A value that [`Builder::node`](crate::Builder::node) accepts: a [`Node`], an [`AnyNode`], or a
/// [`Graph`](crate::Graph) with the same state.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a node of a graph whose state is `{S}`",
    note = "`#[node] async fn fetch_price` makes the node `FetchPrice`; a closure goes to `node_fn`"
)]
pub trait IntoNode<S: State> {
    /// The type of the node's input.
    type Input;
    /// The type of the route that the node returns.
    type Route;

    /// Converts the value to an [`AnyNode`], which erases its own type.
    fn into_node(self) -> AnyNode<S, Self::Input, Self::Route>;
}

#[diagnostic::do_not_recommend]
impl<N: Node> IntoNode<N::State> for N {
    type Input = N::Input;
    type Route = <N::Output as NodeOutput>::Route;

    fn into_node(self) -> AnyNode<N::State, Self::Input, Self::Route> {
        let name = self.name();
        let policy = self.policy();
        let mut node = AnyNode::new(&name, NodeBody { node: self }, N::Output::route_type());
        node.definition.policy = policy;
        node
    }
}

impl<S: State, I, R> IntoNode<S> for AnyNode<S, I, R> {
    type Input = I;
    type Route = R;

    fn into_node(self) -> Self {
        self
    }
}

/// Returns a copy of a task's input as the type that its node expects.
///
/// A task that an edge started has no payload. Its input is deserialized from a unit value, which
/// gives `()` or `None`.
#[inline]
pub(crate) fn take_input<I: Data>(payload: Option<&Payload>) -> Result<I> {
    let input = match payload {
        Some(payload) => {
            let payload: &dyn Any = &**payload;
            payload.downcast_ref::<I>().cloned()
        }
        None => I::deserialize(UnitDeserializer::<DeserializeError>::new()).ok(),
    };
    input.ok_or_else(|| {
        let expected = std::any::type_name::<I>();
        Error::incompatible(format!("the task lacks its input `{expected}`"))
    })
}

/// The body of a type that implements [`Node`].
struct NodeBody<N> {
    node: N,
}

impl<N: Node> Body<N::State> for NodeBody<N> {
    fn call<'a>(
        &'a self,
        state: &'a Arc<N::State>,
        input: Option<&'a Payload>,
        ctx: &'a Context,
    ) -> BoxFuture<'a, NodeResult<Output<N::State>>> {
        Box::pin(async move {
            let input = take_input(input)?;
            let output = self.node.call(state, input, ctx).await?;
            Ok(output.split())
        })
    }
}

/// The body of a node that was made from a closure whose input type is `I`.
struct ClosureBody<C, I> {
    closure: C,
    input: PhantomData<fn(I)>,
}

impl<S, I, O, F, C> Body<S> for ClosureBody<C, I>
where
    S: State,
    I: Data,
    O: NodeOutput<Update = S::Update>,
    F: Future<Output = NodeResult<O>> + Send + 'static,
    C: Fn(Arc<S>, I, Context) -> F + Send + Sync,
{
    fn call<'a>(
        &'a self,
        state: &'a Arc<S>,
        input: Option<&'a Payload>,
        ctx: &'a Context,
    ) -> BoxFuture<'a, NodeResult<Output<S>>> {
        Box::pin(async move {
            let input = take_input(input)?;
            let output = (self.closure)(state.clone(), input, ctx.clone()).await?;
            Ok(output.split())
        })
    }
}
