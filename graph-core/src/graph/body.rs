//! Nodes with their types erased, which happens once, when they are added.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::de::value::{Error as NoValue, UnitDeserializer};

use super::topology::Outline;
use crate::error::{Error, NodeResult, Result};
use crate::node::{
    Context, Handle, Next, Node, NodeOutput, Payload, Policy, RouteType, decode_payload,
};
use crate::record::{Fields, Name, Progress};
use crate::state::State;
use crate::value::{Data, Value};

pub(crate) type Output<S> = (<S as State>::Update, Next);

pub(crate) trait Body<S: State>: Send + Sync {
    fn call<'a>(
        &'a self,
        state: &'a Arc<S>,
        input: Option<&'a Payload>,
        ctx: &'a Context,
    ) -> BoxFuture<'a, NodeResult<Output<S>>>;

    fn nested(&self) -> Option<&dyn Nested<S>> {
        None
    }
}

/// What a subgraph does for its parent besides running.
pub(crate) trait Nested<S> {
    fn outline(&self) -> &Outline;

    /// Brings its progress at `path` up to date with this program.
    fn upgrade(&self, path: &[u32], progress: &mut Progress) -> Result<()>;

    /// Adds its own state, and those of the subgraphs in it, to `found`.
    fn inspect(
        &self,
        parent: &Arc<S>,
        at: (&[u32], &str),
        progress: &Progress,
        found: &mut Vec<SubgraphView>,
    ) -> Result<()>;
}

pub(crate) struct SubgraphView {
    pub node: String,
    pub values: Fields,
    pub next: Vec<Name>,
}

/// Any node for graphs with state `S`. `I` is its input, and `R` the route that it returns.
#[must_use]
pub struct AnyNode<S: State, I = (), R = ()> {
    pub(crate) parts: Parts<S>,
    types: PhantomData<Handle<I, R>>,
}

debug_by_name!(AnyNode<S, I, R>, [S: State, I, R]);

pub(crate) struct Parts<S: State> {
    pub name: Name,
    pub body: Box<dyn Body<S>>,
    pub policy: Policy,
    pub route_type: Option<RouteType>,
    pub decode_input: fn(&Value) -> Result<Payload>,
}

impl<S: State, I: Data, R> AnyNode<S, I, R> {
    pub(crate) fn new(
        name: &str,
        body: impl Body<S> + 'static,
        route_type: Option<RouteType>,
    ) -> Self {
        let (body, policy) = (Box::new(body), Policy::new());
        let parts = Parts {
            name: name.into(),
            body,
            policy,
            route_type,
            decode_input: decode_payload::<I>,
        };
        Self {
            parts,
            types: PhantomData,
        }
    }

    /// A node from a closure that takes the state, an input and the context.
    pub fn from_fn<O, F>(
        name: &str,
        body: impl Fn(Arc<S>, I, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        O: NodeOutput<Update = S::Update, Route = R>,
        F: Future<Output = NodeResult<O>> + Send + 'static,
    {
        Self::new(name, Closure(body, PhantomData), O::route_type())
    }

    /// The same node under another name, so that a graph can have it twice.
    pub fn named(mut self, name: &str) -> Self {
        self.parts.name = name.into();
        self
    }
}

/// What [`Builder::node`](crate::Builder::node) takes: a [`Node`], an [`AnyNode`], or a
/// [`Graph`](crate::Graph) with the same state.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a node of a graph whose state is `{S}`",
    note = "`#[node] async fn fetch_price` makes the node `FetchPrice`; a closure goes to `node_fn`"
)]
pub trait IntoNode<S: State> {
    /// Its input.
    type Input;
    /// The route that it returns.
    type Route;

    /// Erases its type.
    fn into_node(self) -> AnyNode<S, Self::Input, Self::Route>;
}

#[diagnostic::do_not_recommend]
impl<N: Node> IntoNode<N::State> for N {
    type Input = N::Input;
    type Route = <N::Output as NodeOutput>::Route;

    fn into_node(self) -> AnyNode<N::State, Self::Input, Self::Route> {
        let (name, policy) = (self.name(), self.policy());
        let mut node = AnyNode::new(&name, Typed(self), N::Output::route_type());
        node.parts.policy = policy;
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

/// A task that came by an edge has no payload, which reads as `()` or `None`.
#[inline]
pub(crate) fn take_input<I: Data>(payload: Option<&Payload>) -> Result<I> {
    let input = match payload {
        Some(payload) => (&**payload as &dyn Any).downcast_ref().cloned(),
        None => I::deserialize(UnitDeserializer::<NoValue>::new()).ok(),
    };
    input.ok_or_else(|| {
        Error::incompatible(format!(
            "the task lacks its input `{}`",
            std::any::type_name::<I>()
        ))
    })
}

struct Typed<N>(N);

impl<N: Node> Body<N::State> for Typed<N> {
    fn call<'a>(
        &'a self,
        state: &'a Arc<N::State>,
        input: Option<&'a Payload>,
        ctx: &'a Context,
    ) -> BoxFuture<'a, NodeResult<Output<N::State>>> {
        Box::pin(async move {
            let input = take_input(input)?;
            Ok(self.0.call(state, input, ctx).await?.split())
        })
    }
}

struct Closure<C, I>(C, PhantomData<fn(I)>);

impl<S, I, O, F, C> Body<S> for Closure<C, I>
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
            Ok((self.0)(state.clone(), input, ctx.clone()).await?.split())
        })
    }
}
