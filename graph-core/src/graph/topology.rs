//! A checked graph, in the form that runs use.
//!
//! A [`Topology`] is a list of nodes, and each [`NodeSpec`] holds everything that leaves its node.
//! In memory, nodes and joins are known by their indexes. Records hold their names instead, because
//! the indexes change when a program adds a node.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::body::{Body, Definition, SubgraphBody};
use super::cache::NodeCache;
use super::outline::Outline;
use crate::error::{Error, Result};
use crate::flow::Limit;
use crate::node::{Goto, Jump, Next, NodeId, Policy, RouteType};
use crate::record::{JoinName, Name};
use crate::state::{Schema, State};

/// A compiled graph, which owns its nodes, their wiring and the schema of its state.
///
/// Only `Builder::compile` makes one. Runs share it and only read it, apart from the nodes' caches.
/// Compiling has checked that names are unique, that every node but `START` has a body, and that
/// all wiring leads to nodes of this graph. A [`Goto`] that is made while the graph runs cannot be
/// checked then, so [`resolve`](Self::resolve) checks it.
pub(crate) struct Topology<S: State> {
    /// The id of the builder, which the [`NodeId`]s of this graph's nodes carry.
    pub id: u32,
    pub schema: Schema<S>,
    /// `START` is at index 0, and the other nodes follow in the order in which they were added.
    pub nodes: Vec<NodeSpec<S>>,
    /// The name of each node, by index, for code that does not know the type `S`.
    pub names: Arc<[Name]>,
    /// The index of each node but `START`, under its name and under each of its aliases.
    pub by_name: HashMap<Name, u32>,
    pub joins: Vec<Join>,
    /// Whether any node has `pause_before` or `pause_after` set.
    pub has_breakpoints: bool,
    /// The node that runs after a cancel.
    pub cleanup_node: Option<NodeId>,
    /// A workflow has no step limit, and parks its long waits.
    pub is_workflow: bool,
    pub outline: Outline,
}

/// One node of a graph: its code, its settings and everything that leaves it.
///
/// The builder fills it in, and compiling moves it into the [`Topology`].
pub(crate) struct NodeSpec<S: State> {
    pub name: Name,
    /// This is `None` for `START`, and for a declared node until it is defined.
    pub definition: Option<Definition<S>>,
    /// Earlier names, under which stored threads may know the node.
    pub aliases: Vec<Name>,
    /// The retries and the timeout. Compiling fills in what was not configured.
    pub policy: Policy,
    /// The node's position when the nodes are sorted by name. Updates merge in this order.
    pub rank: u32,
    /// The targets of the node's plain edges.
    pub edges: Goto,
    /// The node's conditional edges.
    pub branches: Vec<Branch<S>>,
    /// Where the routes that the node returns lead. For a subgraph, the routes are its exits.
    pub routes: Option<RouteTable>,
    /// The nodes to which a `Goto` that the node returns may lead.
    pub may_go: BTreeSet<NodeId>,
    /// The error handlers, each with the test that an error must pass. The first match is used.
    pub handlers: Vec<(ErrorTest, NodeId)>,
    /// The indexes of the joins that wait for this node.
    pub outgoing_joins: Vec<u32>,
    /// The indexes of the joins that lead to this node.
    pub incoming_joins: Vec<u32>,
    /// Whether the node waits until no other task is due.
    pub deferred: bool,
    pub pause_before: bool,
    pub pause_after: bool,
    /// Whether the node fails if it leaves its record.
    pub is_strict: bool,
    pub cache: Option<NodeCache<S>>,
    pub limits: Vec<LimitFor<S>>,
}

/// Says which limit a node takes, given the state.
pub(crate) type LimitFor<S> = Box<dyn Fn(&S) -> Limit + Send + Sync>;

/// Decides whether a handler takes an error.
pub(crate) type ErrorTest = Arc<dyn Fn(&Error) -> bool + Send + Sync>;

/// The wiring of the routes that a node returns.
pub(crate) struct RouteTable {
    pub route_type: RouteType,
    /// Where each route leads, by its index.
    pub targets: Vec<Goto>,
}

/// A conditional edge. Its router returns either routes, which `labels` and `routes` describe, or
/// a `Goto`, which `may_go` limits. The fields for the other kind are empty.
pub(crate) struct Branch<S> {
    pub router: Box<dyn Fn(&S) -> Next + Send + Sync>,
    /// The name of each route, by its index.
    pub labels: &'static [&'static str],
    /// Where each route leads, by its index.
    pub routes: Vec<Goto>,
    /// The nodes to which the router's `Goto` may lead.
    pub may_go: BTreeSet<NodeId>,
}

/// An edge that is taken once all of several nodes have run.
pub(crate) struct Join {
    /// The name under which arrivals at the join are stored.
    pub name: JoinName,
    /// The indexes of the nodes that the join waits for.
    pub from: BTreeSet<u32>,
    /// The index of the node that the join leads to.
    pub to: u32,
}

impl<S: State> NodeSpec<S> {
    /// Makes a node that has no body, no edges and the default settings.
    pub(super) fn new(name: Name) -> Self {
        Self {
            name,
            definition: None,
            aliases: Vec::new(),
            policy: Policy::new(),
            rank: 0,
            edges: Goto::default(),
            branches: Vec::new(),
            routes: None,
            may_go: BTreeSet::new(),
            handlers: Vec::new(),
            outgoing_joins: Vec::new(),
            incoming_joins: Vec::new(),
            deferred: false,
            pause_before: false,
            pause_after: false,
            is_strict: false,
            cache: None,
            limits: Vec::new(),
        }
    }

    /// Returns the node's code. In a compiled graph, only `START` has none.
    pub(crate) fn body(&self) -> Option<&dyn Body<S>> {
        let definition = self.definition.as_ref()?;
        Some(&*definition.body)
    }

    /// Returns the node as a subgraph, if it is one.
    pub(crate) fn as_subgraph(&self) -> Option<&dyn SubgraphBody<S>> {
        self.body()?.as_subgraph()
    }
}

impl<S: State> Topology<S> {
    #[inline]
    pub(crate) fn node(&self, index: u32) -> &NodeSpec<S> {
        &self.nodes[index as usize]
    }

    /// What a task of this node runs.
    #[inline]
    pub(crate) fn body_of(&self, index: u32) -> Result<&dyn Body<S>> {
        let body = self.node(index).body();
        body.ok_or_else(|| Error::damaged("START cannot be due"))
    }

    /// Returns the index of the node that a record names. The name may be an alias.
    pub(crate) fn find(&self, name: &str) -> Result<u32> {
        match self.by_name.get(name) {
            Some(&index) => Ok(index),
            None => Err(Error::incompatible(format!(
                "the graph has no node `{name}`; if it was renamed, add an alias"
            ))),
        }
    }

    /// Returns the names of the graph's exits, by index.
    pub(crate) fn exit_names(&self) -> &'static [&'static str] {
        match self.outline.exit_type {
            Some(exit_type) => exit_type.variants,
            None => &[],
        }
    }

    /// Calls `visit` with each jump that follows from `next`, which a task of `node` returned.
    /// The node's edges, branches and joins are not included.
    #[inline(always)]
    pub(crate) fn follow(&self, node: u32, next: &Next, visit: impl FnMut(&Jump)) -> Result<()> {
        let node = self.node(node);
        let routes: &[Goto] = match &node.routes {
            Some(table) => &table.targets,
            None => &[],
        };
        self.resolve(next, routes, &node.may_go, visit)
    }

    /// Calls `visit` with each jump that follows from the choice of a node or a router.
    ///
    /// A chosen route is looked up in `routes`, and a `Goto` is checked against `may_go`.
    #[inline(always)]
    pub(crate) fn resolve(
        &self,
        next: &Next,
        routes: &[Goto],
        may_go: &BTreeSet<NodeId>,
        mut visit: impl FnMut(&Jump),
    ) -> Result<()> {
        match next {
            Next::NoChoice => {}
            Next::Route(index) => {
                for jump in jumps_of_route(routes, *index)? {
                    visit(jump);
                }
            }
            Next::Routes(indexes) => {
                for index in indexes {
                    for jump in jumps_of_route(routes, *index)? {
                        visit(jump);
                    }
                }
            }
            Next::Goto(Goto(jumps)) => {
                for jump in jumps {
                    self.check_jump(jump, may_go)?;
                    visit(jump);
                }
            }
            Next::Resolved(Goto(jumps)) => {
                for jump in jumps {
                    visit(jump);
                }
            }
        }
        Ok(())
    }

    /// Checks that a jump is to an exit of this graph, or to one of its nodes in `may_go`.
    fn check_jump(&self, jump: &Jump, may_go: &BTreeSet<NodeId>) -> Result<()> {
        match jump {
            Jump::Node(to) | Jump::Send(to, _) | Jump::Exit(to) if to.graph != self.id => {
                Err(Error::usage("went to a node of another graph"))
            }
            Jump::Node(to) | Jump::Send(to, _) if !may_go.contains(to) => {
                let name = &self.node(to.index).name;
                let message = format!("went to `{name}`, which is not among its targets");
                Err(Error::usage(message))
            }
            _ => Ok(()),
        }
    }
}

/// Looks up where a route leads. Only a faulty hand-written `Route` gives an index out of range.
#[inline(always)]
fn jumps_of_route(routes: &[Goto], index: usize) -> Result<&[Jump]> {
    match routes.get(index) {
        Some(Goto(jumps)) => Ok(jumps),
        None => Err(Error::usage("`Route::index` is out of range")),
    }
}
