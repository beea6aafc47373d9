//! How a node or a router says where to go.
//!
//! There are two ways. It can return a [`Route`], which is one of a fixed set of alternatives that
//! the builder wires to targets, so the node need not know the graph. Or it can return a [`Goto`],
//! which names the targets by their [`Handle`]s and can send each of them an input.
//!
//! The traits here reduce either kind of return value to a [`Next`], which has no type parameters.
//! The topology then resolves a `Next` to [`Jump`]s, each of which has a single target.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::sync::Arc;

use crate::error::Result;
use crate::state::Update;
use crate::value::{Data, Value};

/// A choice among fixed alternatives. Derive it on an enum without fields. `bool` is a route too.
///
/// Written by hand, what the derive generates looks like this:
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
    /// The names of the alternatives, which label the edges in drawings.
    const NAMES: &[&str];

    /// Returns every alternative, in the order of [`NAMES`](Self::NAMES).
    fn all() -> Vec<Self>;

    /// Returns the position of this alternative in [`NAMES`](Self::NAMES).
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

/// The return type of a router: one [`Route`], or an `Option` or a `Vec` of routes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a route",
    note = "add `#[derive(Route)]` to the enum; a struct node also names it, in `#[node(route = …)]`"
)]
pub trait Routes: Send + 'static {
    /// The type of each route.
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

/// A value that a node returns beside its update to say where to go: [`Routes`] or a [`Goto`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say where to go",
    note = "return an enum with `#[derive(Route)]`, or a `Goto`"
)]
pub trait Successor: Send + 'static {
    /// The `R` of the node's [`Handle`], which decides how the builder lets you wire the node.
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

/// The value that a node returns on success: an update, or a pair of an update and a [`Successor`].
#[diagnostic::on_unimplemented(
    message = "a node cannot return `{Self}`",
    note = "return the state's update, such as `OrderUpdate` for `Order`, or `(OrderUpdate, YourRoute)`",
    note = "an enum that is returned as a route needs `#[derive(Route)]`"
)]
pub trait NodeOutput: Send + 'static {
    /// The type of the update.
    type Update;
    /// The `R` of the node's [`Handle`]. It is `()` if the node returns only an update.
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
        (self, Next::NoChoice)
    }
}

impl<U: Update, R: Successor> NodeOutput for (U, R) {
    type Update = U;
    type Route = R::Route;

    fn route_type() -> Option<RouteType> {
        R::route_type()
    }

    fn split(self) -> (U, Next) {
        let (update, successor) = self;
        (update, successor.into_next())
    }
}

// These two types are `pub` only because they appear in hidden methods of public traits. Other crates
// cannot name them, and so cannot implement those traits.
mod hidden {
    use super::{Goto, TypeId};

    /// Where a node or a router has chosen to go. A node's edges apply in addition to its choice.
    #[derive(Clone, Debug)]
    pub enum Next {
        /// The node made no choice, so only its edges apply.
        NoChoice,
        /// It chose the route with this index.
        Route(usize),
        /// It chose the routes with these indexes, of which there may be none.
        Routes(Vec<usize>),
        /// It named its targets, which have to be checked against those that it declared.
        Goto(Goto),
        /// The runtime supplied the targets, so they need no check. They were read from a record,
        /// for example, or they lead to an error handler.
        Resolved(Goto),
    }

    /// Describes a [`Route`](super::Route) type at run time, so that a graph's wiring can be
    /// checked and drawn after the types of its nodes are erased.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct RouteType {
        pub(crate) id: TypeId,
        /// The name of the Rust type, for error messages.
        pub(crate) name: &'static str,
        /// The names of the alternatives, in the order of their indexes.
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

/// A reference to a node, which is valid only with the builder that returned it.
///
/// `I` is the node's input and `R` is the route that it returns. They let the compiler check edges.
pub struct Handle<I = (), R = ()> {
    id: NodeId,
    types: PhantomData<fn(I) -> R>,
}

/// A [`Handle`] without its types, so that different nodes fit in one list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    /// The id of the builder that made the node. No builder has the id 0, which [`START`] uses.
    pub(crate) graph: u32,
    /// The node's position in its graph's list of nodes.
    pub(crate) index: u32,
}

/// The place where input enters a graph. Edges can begin here, but none can lead here.
pub const START: NodeId = NodeId { graph: 0, index: 0 };

/// The target that ends a path through the graph. The run ends when no path is left.
pub const END: Goto = Goto(Vec::new());

impl<I, R> Handle<I, R> {
    pub(crate) fn new(id: NodeId) -> Self {
        Self {
            id,
            types: PhantomData,
        }
    }

    /// Returns the handle without its types.
    pub fn id(self) -> NodeId {
        self.id
    }

    /// Returns a target that starts one task of this node with the given input. Each send gets a
    /// task of its own, even if the node has other tasks in the same superstep.
    pub fn send(self, input: I) -> Goto
    where
        I: Data,
    {
        Goto(vec![Jump::Send(self.id, Arc::new(input))])
    }

    /// Returns a target that starts one task of this node for each input, in order.
    pub(crate) fn send_each(self, inputs: impl IntoIterator<Item = I>) -> Goto
    where
        I: Data,
    {
        let sends = inputs
            .into_iter()
            .map(|input| Jump::Send(self.id, Arc::new(input)));
        Goto(sends.collect())
    }
}

// Deriving `Clone`, `Copy` and `Debug` would require them of `I` and `R` too.
impl<I, R> Clone for Handle<I, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I, R> Copy for Handle<I, R> {}

impl<I, R> std::fmt::Debug for Handle<I, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Handle").field(&self.id.index).finish()
    }
}

impl<I, R> From<Handle<I, R>> for NodeId {
    fn from(handle: Handle<I, R>) -> Self {
        handle.id
    }
}

/// The input type of a node that a plain edge can lead to. An edge carries no input, so the type
/// must be `()` or an `Option`, which is then `None`.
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

/// A list of places to go to: any number of nodes, sends and exits.
///
/// Make one from a handle with `into`, or from [`END`], [`Handle::send`] or
/// [`Builder::exit`](crate::Builder::exit). Combine them with [`and`](Self::and) or `collect`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Goto(pub(crate) Vec<Jump>);

/// One target of a [`Goto`].
#[derive(Clone, Debug)]
pub(crate) enum Jump {
    /// Runs a node without an input. Several such jumps to one node make a single task.
    Node(NodeId),
    /// Runs a node with this input, as a task of its own.
    Send(NodeId, Payload),
    /// Leaves a subgraph. Here the id's `index` is the [`Route::index`] of the exit.
    Exit(NodeId),
}

impl Goto {
    /// Adds more targets after the present ones.
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        let Goto(jumps) = more.into();
        self.0.extend(jumps);
        self
    }
}

impl<I: NoPayload, R> From<Handle<I, R>> for Goto {
    fn from(handle: Handle<I, R>) -> Self {
        Self(vec![Jump::Node(handle.id)])
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Goto {
    fn from(targets: [T; N]) -> Self {
        targets.into_iter().collect()
    }
}

impl<T: Into<Self>> FromIterator<T> for Goto {
    fn from_iter<I: IntoIterator<Item = T>>(targets: I) -> Self {
        let mut all = END;
        for target in targets {
            all = all.and(target);
        }
        all
    }
}

/// A task's input with its type erased. The node downcasts it, so a run does not have to decode it.
pub(crate) type Payload = Arc<dyn AnyData>;

/// The part of [`Data`] that works through a trait object.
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

/// Decodes a stored input for a node whose input type is `I`.
pub(crate) fn decode_payload<I: Data>(value: &Value) -> Result<Payload> {
    Ok(Arc::new(value.decode::<I>()?))
}
