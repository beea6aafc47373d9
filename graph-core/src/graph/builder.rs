//! Putting a graph together.
//!
//! A [`Builder`] only writes down what it is told, in one [`NodeSpec`] for each node. None of its
//! methods fails. A mistake is noted in a list, and compiling reports that list together with the
//! problems that show only in the whole graph.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::body::{AnyNode, IntoNode};
use super::declarations::Declarations;
use super::failure::Failure;
use super::node_options::NodeOptions;
use super::outline::Outline;
use super::topology::{Branch, Join, NodeSpec, RouteTable};
use crate::error::{Error, NodeResult};
use crate::node::{
    Context, Goto, Handle, Jump, Next, NoPayload, NodeId, NodeOutput, Policy, Question, Route,
    RouteType, Routes, START, Signal,
};
use crate::state::State;
use crate::value::Data;

/// Collects a graph's nodes and edges. [`build`](Self::build) reports all of its problems at once.
///
/// Everything that leaves a node applies together: its edges, its conditional edges, its joins and
/// the route that it returns. Their targets run in parallel in the next superstep.
///
/// ```
/// # use stepgraph::*;
/// # #[derive(State, Clone, Default)] struct Tally { #[state(add)] total: u64 }
/// # #[tokio::main] async fn main() -> Result<()> {
/// let mut graph = Graph::<Tally>::builder("tally");
/// let count = graph.node_fn("count", |_, _| async { Ok(Tally::update().total(1)) });
/// graph.edge(START, count);
/// graph.conditional(count, |tally| tally.total < 3, |again| if again { count.into() } else { END });
/// assert_eq!(graph.build()?.run(Tally::update()).await?.state().total, 3);
/// # Ok(()) }
/// ```
#[must_use]
pub struct Builder<S: State> {
    /// An id that no other builder in the process has. Handles carry it, so a mix-up is detected.
    pub(super) id: u32,
    /// `START` is at index 0, and the other nodes follow in the order in which they were added.
    pub(super) nodes: Vec<NodeSpec<S>>,
    pub(super) joins: Vec<Join>,
    pub(super) outline: Outline,
    /// The retries and timeout of the nodes that set none.
    pub(super) defaults: Policy,
    /// The handler that `on_any_error` named.
    pub(super) fallback_handler: Option<NodeId>,
    /// The node that `on_cancel` named.
    pub(super) cleanup_node: Option<NodeId>,
    pub(super) is_workflow: bool,
    pub(super) allow_unreachable: bool,
    /// The mistakes that calls to the builder have made so far.
    pub(super) problems: Vec<String>,
    /// Stands in for the node when a method is given a handle of another builder. It is never read.
    placeholder: NodeSpec<S>,
}

debug_by_name!(Builder<S>, [S: State]);

impl<S: State> Builder<S> {
    pub(crate) fn new(name: &str) -> Self {
        // The ids begin at 1 because `START`, which belongs to every graph, has the id 0.
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let mut outline = Outline::default();
        outline.diagram_mut().name = name.into();
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            nodes: vec![NodeSpec::new("START".into())],
            joins: Vec::new(),
            outline,
            defaults: Policy::new(),
            fallback_handler: None,
            cleanup_node: None,
            is_workflow: false,
            allow_unreachable: false,
            problems: Vec::new(),
            placeholder: NodeSpec::new("".into()),
        }
    }

    /// Adds a node, or a whole [`Graph`](crate::Graph) as a subgraph.
    pub fn node<N: IntoNode<S>>(&mut self, node: N) -> Handle<N::Input, N::Route> {
        let node = node.into_node();
        let handle = self.declare(&node.definition.name);
        self.define(handle, node);
        handle
    }

    /// Adds a node under the given name in place of its own.
    pub fn node_named<N: IntoNode<S>>(
        &mut self,
        name: &str,
        node: N,
    ) -> Handle<N::Input, N::Route> {
        let handle = self.declare(name);
        self.define(handle, node);
        handle
    }

    /// Adds a closure as a node. For a closure that takes an input, see [`AnyNode::from_fn`].
    pub fn node_fn<O, F>(
        &mut self,
        name: &str,
        body: impl Fn(Arc<S>, Context) -> F + Send + Sync + 'static,
    ) -> Handle<(), O::Route>
    where
        O: NodeOutput<Update = S::Update>,
        F: Future<Output = NodeResult<O>> + Send + 'static,
    {
        self.node(AnyNode::from_fn(name, move |state, (), ctx| {
            body(state, ctx)
        }))
    }

    /// Returns the handle of a node that [`define`](Self::define) supplies later. This lets nodes
    /// hold each other's handles.
    pub fn declare<I, R>(&mut self, name: &str) -> Handle<I, R> {
        let index = self.nodes.len() as u32;
        self.nodes.push(NodeSpec::new(name.into()));
        Handle::new(NodeId {
            graph: self.id,
            index,
        })
    }

    /// Supplies the node for a handle that [`declare`](Self::declare) returned.
    pub fn define<N: IntoNode<S>>(
        &mut self,
        handle: Handle<N::Input, N::Route>,
        node: N,
    ) -> &mut Self {
        let spec = self.spec(handle);
        let previous = spec.definition.replace(node.into_node().definition);
        if previous.is_some() {
            let problem = format!("`{}` is defined twice", spec.name);
            self.problems.push(problem);
        }
        self
    }

    /// Adds an edge that is always taken, from one node to another or to several.
    pub fn edge(&mut self, from: impl Into<NodeId>, to: impl Into<Goto>) -> &mut Self {
        let Goto(jumps) = to.into();
        self.spec(from).edges.0.extend(jumps);
        self
    }

    /// Adds edges from `START` to the first node, and from each node to the next.
    pub fn sequence(&mut self, nodes: impl IntoIterator<Item = Handle>) -> &mut Self {
        let mut previous = START;
        for node in nodes {
            self.edge(previous, node);
            previous = node.id();
        }
        self
    }

    /// Adds a conditional edge. After each task of `from`, `router` chooses one route or several.
    /// `targets` is called now, once for each route, to say where that route leads.
    ///
    /// The router sees the state with that task's update, but without the updates of the other
    /// tasks in the same superstep.
    pub fn conditional<R: Routes>(
        &mut self,
        from: impl Into<NodeId>,
        router: impl Fn(&S) -> R + Send + Sync + 'static,
        targets: impl FnMut(R::Route) -> Goto,
    ) -> &mut Self {
        let router = Box::new(move |state: &S| router(state).chosen());
        let routes = R::Route::all().into_iter().map(targets).collect();
        self.spec(from).branches.push(Branch {
            router,
            labels: R::Route::NAMES,
            routes,
            may_go: BTreeSet::new(),
        });
        self
    }

    /// Adds an edge that, after `from`, starts one task of `to` for each item that `inputs` returns.
    /// The updates of those tasks merge in the order of the items.
    pub fn fan_out<I: Data, R: 'static, T: IntoIterator<Item = I>>(
        &mut self,
        from: impl Into<NodeId>,
        to: Handle<I, R>,
        inputs: impl Fn(&S) -> T + Send + Sync + 'static,
    ) -> &mut Self {
        self.branch(from, [to], move |state| to.send_each(inputs(state)))
    }

    /// Adds a conditional edge whose router returns a [`Goto`], which can mix nodes and sends.
    /// `targets` lists every node that the router may go to.
    pub fn branch(
        &mut self,
        from: impl Into<NodeId>,
        targets: impl IntoIterator<Item: Into<NodeId>>,
        router: impl Fn(&S) -> Goto + Send + Sync + 'static,
    ) -> &mut Self {
        let router = Box::new(move |state: &S| Next::Goto(router(state)));
        let may_go = targets.into_iter().map(Into::into).collect();
        self.spec(from).branches.push(Branch {
            router,
            labels: &[],
            routes: Vec::new(),
            may_go,
        });
        self
    }

    /// Says where each route that the node returns leads.
    pub fn routes<I, R: Route>(
        &mut self,
        node: Handle<I, R>,
        targets: impl FnMut(R) -> Goto,
    ) -> &mut Self {
        self.wire_routes(node.id(), targets)
    }

    /// Lists the nodes to which a node that returns a [`Goto`] may go.
    pub fn may_go<I>(
        &mut self,
        node: Handle<I, Goto>,
        targets: impl IntoIterator<Item: Into<NodeId>>,
    ) -> &mut Self {
        let targets = targets.into_iter().map(Into::into);
        self.spec(node).may_go.extend(targets);
        self
    }

    /// Adds an edge to `to` that is taken once every node in `from` has run. Those nodes may run in
    /// different supersteps.
    ///
    /// To wait for only the branches that were taken, use plain edges and [`NodeOptions::defer`].
    pub fn join<I: NoPayload, R>(
        &mut self,
        from: impl IntoIterator<Item: Into<NodeId>>,
        to: Handle<I, R>,
    ) -> &mut Self {
        let join_index = self.joins.len() as u32;
        let sources: BTreeSet<NodeId> = from.into_iter().map(Into::into).collect();
        for &source in &sources {
            self.spec(source).outgoing_joins.push(join_index);
        }

        // A join is stored under the name of its target and its position among that node's joins.
        let target = self.spec(to);
        let position = target.incoming_joins.len() as u32;
        let name = (target.name.clone(), position);
        target.incoming_joins.push(join_index);

        self.joins.push(Join {
            name,
            from: sources.iter().map(|source| source.index).collect(),
            to: to.id().index,
        });
        self
    }

    /// Returns a target that ends this graph after the superstep, and tells its parent where to go.
    ///
    /// The parent wires it with [`exits`](Self::exits). All exits of a graph must have one type.
    pub fn exit<R: Route>(&mut self, exit: R) -> Goto {
        let exit_type = RouteType::of::<R>();
        if let Some(previous) = self.outline.exit_type
            && previous != exit_type
        {
            self.problems
                .push("the graph's exits have different types".into());
        }
        self.outline.exit_type = Some(exit_type);
        let id = NodeId {
            graph: self.id,
            index: exit.index() as u32,
        };
        Goto(vec![Jump::Exit(id)])
    }

    /// Says where each of a subgraph's exits leads.
    pub fn exits<I, R: Route>(
        &mut self,
        subgraph: Handle<I>,
        targets: impl FnMut(R) -> Goto,
    ) -> &mut Self {
        self.wire_routes(subgraph.id(), targets)
    }

    /// Adds an error handler. When `node` fails and has no retries left, the run goes to `handler`
    /// and does not follow the node's own edges.
    ///
    /// The handler is an ordinary node, with its own edges, retries and timeout.
    pub fn on_error<R>(
        &mut self,
        node: impl Into<NodeId>,
        handler: Handle<Failure, R>,
    ) -> &mut Self {
        self.on_error_if(node, |_| true, handler)
    }

    /// Adds an error handler, as [`on_error`](Self::on_error) does, for only the errors that pass
    /// `test`. A node's handlers are tried in the order in which they were added.
    pub fn on_error_if<R>(
        &mut self,
        node: impl Into<NodeId>,
        test: impl Fn(&Error) -> bool + Send + Sync + 'static,
        handler: Handle<Failure, R>,
    ) -> &mut Self {
        self.spec(node)
            .handlers
            .push((Arc::new(test), handler.id()));
        self
    }

    /// Sets the handler for the errors that no other handler takes. It applies to every node that
    /// is not a handler itself.
    pub fn on_any_error<R>(&mut self, handler: Handle<Failure, R>) -> &mut Self {
        self.fallback_handler = Some(handler.id());
        self
    }

    /// Names the node that cleans up when the thread is cancelled while this graph has work left.
    ///
    /// It runs after the undos, and sees the updates of the tasks that had finished. It is an
    /// ordinary node: it may step and wait, and its edges are followed.
    ///
    /// ```
    /// # use stepgraph::*;
    /// # #[derive(State, Clone, Default)] struct Order { note: String }
    /// let mut graph = Graph::<Order>::builder("orders");
    /// let apologise = graph.node_fn("apologise", |_, _| async { Ok(Order::update().note("sorry")) });
    /// graph.on_cancel(apologise);
    /// ```
    pub fn on_cancel<I: NoPayload, R>(&mut self, cleanup: Handle<I, R>) -> &mut Self {
        // This notes the mistake if the handle is another builder's.
        self.spec(cleanup);
        if self.cleanup_node.replace(cleanup.id()).is_some() {
            self.problems.push("`on_cancel` is given two nodes".into());
        }
        self
    }

    /// Sets the retries and timeout of the nodes that set none. It does not apply to subgraphs,
    /// which have their own defaults.
    pub fn defaults(&mut self, policy: Policy) -> &mut Self {
        self.defaults = policy;
        self
    }

    /// Declares a question, so that it can be answered with [`Answer::json`](crate::Answer::json).
    pub fn asks<Q: Question>(&mut self) -> &mut Self {
        self.include(&Declarations::new().asks::<Q>())
    }

    /// Declares a signal, so that it can be sent as JSON. Once a graph declares any, a signal that
    /// it has not declared, or that does not fit the declared type, is refused when it is sent.
    pub fn receives<T: Signal>(&mut self) -> &mut Self {
        self.include(&Declarations::new().receives::<T>())
    }

    /// Says what the graph is for. A server shows it in the inspector, and to MCP's clients.
    pub fn describe(&mut self, description: impl Into<String>) -> &mut Self {
        self.outline.diagram_mut().description = Some(description.into());
        self
    }

    /// Adds an input, as JSON, that the inspector offers on an empty thread. For a chat it is
    /// `{"messages": "a first message"}`.
    pub fn example(&mut self, input: serde_json::Value) -> &mut Self {
        self.outline.diagram_mut().examples.push(input);
        self
    }

    /// Declares the questions and signals of a part that some node uses.
    pub fn include(&mut self, declarations: &Declarations) -> &mut Self {
        self.outline.declarations.extend(declarations);
        self
    }

    /// Puts the graph's supersteps in a span of its own, whether it runs as the root, as a subgraph or
    /// in a call. `make` gets the graph's name and the thread's id. If the graph fails, the span's
    /// fields `otel.status_code` and `error.type` are set.
    #[doc(hidden)]
    pub fn span(&mut self, make: fn(&str, &str) -> tracing::Span) -> &mut Self {
        self.outline.make_span = Some(make);
        self
    }

    pub(crate) fn mark_as_workflow(&mut self) {
        self.is_workflow = true;
    }

    /// Accepts nodes that no edge leads to, such as those kept for threads that are paused in them.
    pub fn allow_unreachable(&mut self) -> &mut Self {
        self.allow_unreachable = true;
        self
    }

    /// Returns the settings of one node, so that you can change them.
    pub fn configure<I, R>(&mut self, node: Handle<I, R>) -> NodeOptions<'_, S> {
        NodeOptions {
            node: self.spec(node),
        }
    }

    /// Asks `targets` where each route of type `R` leads, and gives the node the resulting table.
    fn wire_routes<R: Route>(&mut self, node: NodeId, targets: impl FnMut(R) -> Goto) -> &mut Self {
        let table = RouteTable {
            route_type: RouteType::of::<R>(),
            targets: R::all().into_iter().map(targets).collect(),
        };
        let spec = self.spec(node);
        let previous = spec.routes.replace(table);
        if previous.is_some() {
            let problem = format!("the routes of `{}` are wired twice", spec.name);
            self.problems.push(problem);
        }
        self
    }

    /// Returns the node to change. For a handle of another builder, it notes the mistake and returns
    /// the placeholder, so that its callers need no error path.
    fn spec(&mut self, node: impl Into<NodeId>) -> &mut NodeSpec<S> {
        let node = node.into();
        if node == START || node.graph == self.id {
            return &mut self.nodes[node.index as usize];
        }
        self.problems
            .push("a handle of another graph is used".into());
        &mut self.placeholder
    }
}
