//! How a node or a router says where to go.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::sync::Arc;

use crate::error::Result;
use crate::state::Update;
use crate::value::{Data, Value};

/// A choice among fixed alternatives. Derive it on an enum without fields; `bool` is one too.
///
/// By hand:
///
/// ```
/// enum Verdict {
///     Ship,
///     Drop,
/// }
///
/// impl stepgraph::Route for Verdict {
///     const NAMES: &[&str] = &["Ship", "Drop"];
///
///     fn all() -> Vec<Self> {
///         vec![Self::Ship, Self::Drop]
///     }
///
///     fn index(&self) -> usize {
///         match self {
///             Self::Ship => 0,
///             Self::Drop => 1,
///         }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a route",
    note = "add `#[derive(Route)]` to the enum; a struct node also names it, in `#[node(route = …)]`"
)]
pub trait Route: Sized + Send + 'static {
    /// The alternatives' names, for drawings.
    const NAMES: &[&str];

    /// The alternatives, in the same order.
    fn all() -> Vec<Self>;

    /// This one's position among them.
    fn index(&self) -> usize;
}

impl Route for bool {
    const NAMES: &[&str] = &["false", "true"];

    fn all() -> Vec<Self> {
        vec![false, true]
    }

    fn index(&self) -> usize {
        usize::from(*self)
    }
}

/// What a router returns: a [`Route`], or an `Option` or `Vec` of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a route",
    note = "add `#[derive(Route)]` to the enum; a struct node also names it, in `#[node(route = …)]`"
)]
pub trait Routes: Send + 'static {
    /// The route's type.
    type Route: Route;

    #[doc(hidden)]
    fn chosen(&self) -> Next;
}

#[diagnostic::do_not_recommend]
impl<R: Route> Routes for R {
    type Route = R;

    fn chosen(&self) -> Next {
        Next::Route(self.index())
    }
}

impl<R: Route> Routes for Option<R> {
    type Route = R;

    fn chosen(&self) -> Next {
        Next::Routes(self.iter().map(R::index).collect())
    }
}

impl<R: Route> Routes for Vec<R> {
    type Route = R;

    fn chosen(&self) -> Next {
        Next::Routes(self.iter().map(R::index).collect())
    }
}

/// What a node can return beside its update: [`Routes`] or a [`Goto`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say where to go",
    note = "return an enum with `#[derive(Route)]`, or a `Goto`"
)]
pub trait Successor: Send + 'static {
    /// What the node's handle has to be wired with.
    type Route;

    #[doc(hidden)]
    fn route_type() -> Option<RouteType>;
    #[doc(hidden)]
    fn into_next(self) -> Next;
}

#[diagnostic::do_not_recommend]
impl<R: Routes> Successor for R {
    type Route = R::Route;

    fn route_type() -> Option<RouteType> {
        Some(RouteType::of::<R::Route>())
    }

    fn into_next(self) -> Next {
        self.chosen()
    }
}

impl Successor for Goto {
    type Route = Self;

    fn route_type() -> Option<RouteType> {
        None
    }

    fn into_next(self) -> Next {
        Next::Goto(self)
    }
}

/// What a node returns: an update, or an update and a [`Successor`].
#[diagnostic::on_unimplemented(
    message = "a node cannot return `{Self}`",
    note = "return the state's update, such as `OrderUpdate` for `Order`, or `(OrderUpdate, YourRoute)`"
)]
pub trait NodeOutput: Send + 'static {
    /// The update's type.
    type Update;
    /// What the node's handle has to be wired with; `()` for nothing.
    type Route;

    #[doc(hidden)]
    fn route_type() -> Option<RouteType>;
    #[doc(hidden)]
    fn split(self) -> (Self::Update, Next);
}

#[diagnostic::do_not_recommend]
impl<U: Update> NodeOutput for U {
    type Update = U;
    type Route = ();

    fn route_type() -> Option<RouteType> {
        None
    }

    #[inline]
    fn split(self) -> (U, Next) {
        (self, Next::Edges)
    }
}

impl<U: Update, R: Successor> NodeOutput for (U, R) {
    type Update = U;
    type Route = R::Route;

    fn route_type() -> Option<RouteType> {
        R::route_type()
    }

    fn split(self) -> (U, Next) {
        (self.0, self.1.into_next())
    }
}

// These two are `pub` only to appear in hidden methods. No path leads to them, which seals the traits.
mod hidden {
    use super::{Goto, TypeId};

    #[derive(Clone, Debug)]
    pub enum Next {
        Edges,
        Route(usize),
        Routes(Vec<usize>),
        Goto(Goto),
        /// Jumps that need no check: recorded ones, or the way to an error handler.
        Settled(Goto),
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct RouteType {
        pub(crate) id: TypeId,
        pub(crate) name: &'static str,
        pub(crate) variants: &'static [&'static str],
    }
}
pub(crate) use hidden::{Next, RouteType};

impl RouteType {
    pub(crate) fn of<R: Route>() -> Self {
        Self {
            id: TypeId::of::<R>(),
            name: std::any::type_name::<R>(),
            variants: R::NAMES,
        }
    }
}

/// Refers to a node of one builder. `I` is its input, and `R` the route that it returns.
pub struct Handle<I = (), R = ()>(NodeId, PhantomData<fn(I) -> R>);

/// A [`Handle`] without its types, so that different nodes fit in one list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    pub(crate) graph: u32,
    pub(crate) index: u32,
}

/// Where input enters a graph. Edges can begin here.
pub const START: NodeId = NodeId { graph: 0, index: 0 };

/// Nowhere: this path through the graph ends. The run ends when no path is left.
pub const END: Goto = Goto(Vec::new());

impl<I, R> Handle<I, R> {
    pub(crate) fn new(id: NodeId) -> Self {
        Self(id, PhantomData)
    }

    /// The handle without its types.
    pub fn id(self) -> NodeId {
        self.0
    }

    /// One task of this node with the given input, however many others it has.
    pub fn send(self, input: I) -> Goto
    where
        I: Data,
    {
        Goto(vec![Jump::Send(self.0, Arc::new(input))])
    }

    pub(crate) fn send_each(self, inputs: impl IntoIterator<Item = I>) -> Goto
    where
        I: Data,
    {
        Goto(
            inputs
                .into_iter()
                .map(|input| Jump::Send(self.0, Arc::new(input)))
                .collect(),
        )
    }
}

impl<I, R> Clone for Handle<I, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I, R> Copy for Handle<I, R> {}

impl<I, R> std::fmt::Debug for Handle<I, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Handle").field(&self.0.index).finish()
    }
}

impl<I, R> From<Handle<I, R>> for NodeId {
    fn from(handle: Handle<I, R>) -> Self {
        handle.0
    }
}

/// The input of a node that a plain edge can lead to: `()`, or an `Option`, which is then `None`.
#[diagnostic::on_unimplemented(
    message = "an edge cannot lead to a node that needs an input of type `{Self}`",
    note = "reach it with `fan_out` or `handle.send(input)`"
)]
pub trait NoPayload: sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for () {}
    impl<T> Sealed for Option<T> {}
}

impl NoPayload for () {}
impl<T> NoPayload for Option<T> {}

/// Where to go: any number of nodes, sends and exits.
///
/// Make one from a handle with `into`, or from [`END`], [`Handle::send`] or
/// [`Builder::exit`](crate::Builder::exit). Combine them with [`and`](Self::and) or `collect`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Goto(pub(crate) Vec<Jump>);

#[derive(Clone, Debug)]
pub(crate) enum Jump {
    Node(NodeId),
    Send(NodeId, Payload),
    /// Leaves a subgraph; the index is that of the route.
    Exit(NodeId),
}

impl Goto {
    /// Goes there too.
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }
}

impl<I: NoPayload, R> From<Handle<I, R>> for Goto {
    fn from(handle: Handle<I, R>) -> Self {
        Self(vec![Jump::Node(handle.0)])
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Goto {
    fn from(targets: [T; N]) -> Self {
        targets.into_iter().collect()
    }
}

impl<T: Into<Self>> FromIterator<T> for Goto {
    fn from_iter<I: IntoIterator<Item = T>>(targets: I) -> Self {
        targets.into_iter().fold(END, Self::and)
    }
}

/// A task's input.
pub(crate) type Payload = Arc<dyn AnyData>;

pub(crate) trait AnyData: Any + Send + Sync {
    fn encode(&self) -> Result<Value>;
}

impl<T: Data> AnyData for T {
    fn encode(&self) -> Result<Value> {
        Value::encode(self)
    }
}

impl std::fmt::Debug for dyn AnyData {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.encode().fmt(f)
    }
}

pub(crate) fn decode_payload<I: Data>(value: &Value) -> Result<Payload> {
    Ok(Arc::new(value.decode::<I>()?))
}
