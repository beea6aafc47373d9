//! Putting a graph together.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde::Serialize;

use super::cache::NodeCache;
use super::topology::Outline;
use super::{AnyNode, Branch, Failure, IntoNode, Join, NodeSpec};
use crate::error::{Error, NodeResult};
use crate::node::{
    Context, Goto, Handle, Jump, Next, NoPayload, NodeId, NodeOutput, Policy, Question, Retry,
    Route, RouteType, Routes, START, json_answer,
};
use crate::state::State;
use crate::value::{Data, Value};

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
    pub(super) id: u32,
    pub(super) nodes: Vec<NodeSpec<S>>,
    pub(super) joins: Vec<Join>,
    pub(super) outline: Outline,
    pub(super) defaults: Policy,
    pub(super) fallback: Option<NodeId>,
    pub(super) allow_unreachable: bool,
    pub(super) problems: Vec<String>,
    /// Takes the settings meant for a handle of another builder, which `build` then reports.
    stray: NodeSpec<S>,
}

debug_by_name!(Builder<S>, [S: State]);

impl<S: State> Builder<S> {
    pub(crate) fn new(name: &str) -> Self {
        static IDS: AtomicU32 = AtomicU32::new(1);
        let mut outline = Outline::default();
        outline.diagram.name = name.into();
        Self {
            id: IDS.fetch_add(1, Ordering::Relaxed),
            nodes: vec![NodeSpec::new("START".into())],
            joins: Vec::new(),
            outline,
            defaults: Policy::new(),
            fallback: None,
            allow_unreachable: false,
            problems: Vec::new(),
            stray: NodeSpec::new("".into()),
        }
    }

    /// Adds a node, or a whole [`Graph`](crate::Graph) as a subgraph.
    pub fn node<N: IntoNode<S>>(&mut self, node: N) -> Handle<N::Input, N::Route> {
        let node = node.into_node();
        let handle = self.declare(&node.parts.name);
        self.define(handle, node);
        handle
    }

    /// Adds a node under another name than its own.
    pub fn node_named<N: IntoNode<S>>(
        &mut self,
        name: &str,
        node: N,
    ) -> Handle<N::Input, N::Route> {
        let handle = self.declare(name);
        self.define(handle, node);
        handle
    }

    /// Adds a closure as a node. For one with an input, see [`AnyNode::from_fn`].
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

    /// Gives a node's handle ahead of the node, for nodes that hold each other's handles.
    pub fn declare<I, R>(&mut self, name: &str) -> Handle<I, R> {
        self.nodes.push(NodeSpec::new(name.into()));
        Handle::new(NodeId {
            graph: self.id,
            index: self.nodes.len() as u32 - 1,
        })
    }

    /// Supplies a declared node.
    pub fn define<N: IntoNode<S>>(
        &mut self,
        handle: Handle<N::Input, N::Route>,
        node: N,
    ) -> &mut Self {
        let spec = self.spec(handle);
        if spec.parts.replace(node.into_node().parts).is_some() {
            let problem = format!("`{}` is defined twice", spec.name);
            self.problems.push(problem);
        }
        self
    }

    /// Always goes from one node to another, or to several.
    pub fn edge(&mut self, from: impl Into<NodeId>, to: impl Into<Goto>) -> &mut Self {
        self.spec(from).edges.0.extend(to.into().0);
        self
    }

    /// Goes from `START` through the nodes in order.
    pub fn sequence(&mut self, nodes: impl IntoIterator<Item = Handle>) -> &mut Self {
        nodes.into_iter().fold(START, |from, to| {
            self.edge(from, to);
            to.id()
        });
        self
    }

    /// After `from`, lets `router` choose one route or several; `targets` says where each leads.
    ///
    /// The router sees the state with that task's update, but not those of tasks beside it.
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

    /// After `from`, starts one task of `to` for each input. Their updates merge in that order.
    pub fn fan_out<I: Data, R: 'static, T: IntoIterator<Item = I>>(
        &mut self,
        from: impl Into<NodeId>,
        to: Handle<I, R>,
        inputs: impl Fn(&S) -> T + Send + Sync + 'static,
    ) -> &mut Self {
        self.branch(from, [to], move |state| to.send_each(inputs(state)))
    }

    /// After `from`, goes wherever `router` says among `targets`: to nodes, with sends, or both.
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
        self.wire(node.id(), targets)
    }

    /// Lists the nodes to which a node that returns a [`Goto`] may go.
    pub fn may_go<I>(
        &mut self,
        node: Handle<I, Goto>,
        targets: impl IntoIterator<Item: Into<NodeId>>,
    ) -> &mut Self {
        self.spec(node)
            .may_go
            .extend(targets.into_iter().map(Into::into));
        self
    }

    /// Goes to `to` once every node in `from` has run, in whichever supersteps.
    ///
    /// To wait for "whatever branches ran", use plain edges and [`NodeOptions::defer`].
    pub fn join<I: NoPayload, R>(
        &mut self,
        from: impl IntoIterator<Item: Into<NodeId>>,
        to: Handle<I, R>,
    ) -> &mut Self {
        let (index, from) = (
            self.joins.len() as u32,
            from.into_iter()
                .map(Into::into)
                .collect::<BTreeSet<NodeId>>(),
        );
        from.iter()
            .for_each(|&node| self.spec(node).arrives_at.push(index));
        let target = self.spec(to);
        let name = (target.name.clone(), target.joined_by.len() as u32);
        target.joined_by.push(index);
        self.joins.push(Join {
            name,
            from: from.iter().map(|node| node.index).collect(),
            to: to.id().index,
        });
        self
    }

    /// A target that ends this graph after the superstep, and tells its parent where to go.
    ///
    /// The parent wires it with [`exits`](Self::exits). All exits of a graph have one type.
    pub fn exit<R: Route>(&mut self, exit: R) -> Goto {
        if self
            .outline
            .exit_type
            .replace(RouteType::of::<R>())
            .is_some_and(|other| other != RouteType::of::<R>())
        {
            self.problems
                .push("the graph's exits have different types".into());
        }
        Goto(vec![Jump::Exit(NodeId {
            graph: self.id,
            index: exit.index() as u32,
        })])
    }

    /// Says where each of a subgraph's exits leads.
    pub fn exits<I, R: Route>(
        &mut self,
        subgraph: Handle<I>,
        targets: impl FnMut(R) -> Goto,
    ) -> &mut Self {
        self.wire(subgraph.id(), targets)
    }

    /// When `node` has failed for good, goes to `handler` and not along the node's own edges.
    ///
    /// The handler is an ordinary node, with its own edges, retries and timeout.
    pub fn on_error<R>(
        &mut self,
        node: impl Into<NodeId>,
        handler: Handle<Failure, R>,
    ) -> &mut Self {
        self.on_error_if(node, |_| true, handler)
    }

    /// The same for errors that pass `test`. Handlers are tried in the order added.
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

    /// The last handler of every node that is not a handler itself.
    pub fn on_any_error<R>(&mut self, handler: Handle<Failure, R>) -> &mut Self {
        self.fallback = Some(handler.id());
        self
    }

    /// The retries and timeout of nodes that set none. Subgraphs have their own.
    pub fn defaults(&mut self, policy: Policy) -> &mut Self {
        self.defaults = policy;
        self
    }

    /// Declares a question, so that it can be answered with [`Answer::json`](crate::Answer::json).
    pub fn asks<Q: Question>(&mut self) -> &mut Self {
        self.outline.answers.insert(Q::NAME, json_answer::<Q>);
        self
    }

    /// Accepts nodes that no edge leads to, such as those kept for threads that are paused in them.
    pub fn allow_unreachable(&mut self) -> &mut Self {
        self.allow_unreachable = true;
        self
    }

    /// Changes one node's settings.
    pub fn configure<I, R>(&mut self, node: Handle<I, R>) -> NodeOptions<'_, S> {
        NodeOptions(self.spec(node))
    }

    fn wire<R: Route>(&mut self, node: NodeId, targets: impl FnMut(R) -> Goto) -> &mut Self {
        let spec = self.spec(node);
        if spec
            .routes
            .replace((
                RouteType::of::<R>(),
                R::all().into_iter().map(targets).collect(),
            ))
            .is_some()
        {
            let problem = format!("the routes of `{}` are wired twice", spec.name);
            self.problems.push(problem);
        }
        self
    }

    fn spec(&mut self, node: impl Into<NodeId>) -> &mut NodeSpec<S> {
        let node = node.into();
        if node == START || node.graph == self.id {
            return &mut self.nodes[node.index as usize];
        }
        self.problems
            .push("a handle of another graph is used".into());
        &mut self.stray
    }
}

/// The settings of one node, from [`Builder::configure`].
pub struct NodeOptions<'a, S: State>(&'a mut NodeSpec<S>);

debug_by_name!(NodeOptions<'a, S>, ['a, S: State]);

impl<S: State> NodeOptions<'_, S> {
    /// Tries the node again after a failure. Its recorded steps and answers are kept.
    pub fn retry(self, retry: Retry) -> Self {
        self.0.policy.retry = Some(retry);
        self
    }

    /// Fails an attempt that takes longer than this.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.0.policy.timeout = Some(timeout);
        self
    }

    /// Makes the node wait until no other task is due. Tasks that are sent to it do not wait.
    pub fn defer(self) -> Self {
        self.0.deferred = true;
        self
    }

    /// Stops every run before the node.
    pub fn pause_before(self) -> Self {
        self.0.pause_before = true;
        self
    }

    /// Stops every run after the node, if anything is left to do.
    pub fn pause_after(self) -> Self {
        self.0.pause_after = true;
        self
    }

    /// An earlier name, under which paused threads may know the node.
    pub fn alias(self, name: &str) -> Self {
        self.0.aliases.push(name.into());
        self
    }

    /// Reuses the node's result for `lifetime` when `key` and the task's input are the same.
    ///
    /// The cache is in memory, holds the 1,024 results last used, and is shared by all threads. So
    /// `key` must cover all that the node reads. A result that followed a question is not kept.
    pub fn cache<K: Serialize>(
        self,
        lifetime: Duration,
        key: impl Fn(&S) -> K + Send + Sync + 'static,
    ) -> Self {
        self.0.cache = Some(NodeCache::new(
            lifetime,
            Box::new(move |state| Value::encode(&key(state))),
        ));
        self
    }
}
