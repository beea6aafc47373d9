//! A checked graph, in the form that runs use.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::body::Parts;
use super::cache::NodeCache;
use super::{Body, Diagram};
use crate::error::{Error, ErrorKind, Result};
use crate::node::{Goto, Jump, Next, NodeId, Policy, RouteType};
use crate::record::{JoinName, Name};
use crate::state::{Schema, State};
use crate::value::Value;

pub(crate) struct Topology<S: State> {
    pub id: u32,
    pub schema: Schema<S>,
    /// `START` is the first.
    pub nodes: Vec<NodeSpec<S>>,
    pub names: Arc<[Name]>,
    /// Aliases too.
    pub by_name: HashMap<Name, u32>,
    pub joins: Vec<Join>,
    pub has_breakpoints: bool,
    pub outline: Outline,
}

/// What a parent graph needs to know of a subgraph, whatever its state.
#[derive(Default)]
pub(crate) struct Outline {
    pub diagram: Diagram,
    pub exit_type: Option<RouteType>,
    /// Checks a JSON answer, by the name of its question.
    pub answers: HashMap<&'static str, AnswerCheck>,
    pub depth: usize,
}

pub(crate) type AnswerCheck = fn(&Json) -> Result<Value>;

pub(crate) struct NodeSpec<S: State> {
    pub name: Name,
    /// `None` for `START`, and until a declared node is defined.
    pub parts: Option<Parts<S>>,
    pub aliases: Vec<Name>,
    pub policy: Policy,
    /// Its position when the nodes are sorted by name, which is the order of merging.
    pub rank: u32,
    pub edges: Goto,
    pub branches: Vec<Branch<S>>,
    /// Where each of the routes that it returns leads.
    pub routes: Option<(RouteType, Vec<Goto>)>,
    /// Where a `Goto` that it returns may lead.
    pub may_go: BTreeSet<NodeId>,
    pub handlers: Vec<(ErrorTest, NodeId)>,
    pub arrives_at: Vec<u32>,
    pub joined_by: Vec<u32>,
    pub deferred: bool,
    pub pause_before: bool,
    pub pause_after: bool,
    pub cache: Option<NodeCache<S>>,
}

pub(crate) type ErrorTest = Arc<dyn Fn(&Error) -> bool + Send + Sync>;

/// A conditional edge.
pub(crate) struct Branch<S> {
    pub router: Box<dyn Fn(&S) -> Next + Send + Sync>,
    pub labels: &'static [&'static str],
    pub routes: Vec<Goto>,
    pub may_go: BTreeSet<NodeId>,
}

pub(crate) struct Join {
    pub name: JoinName,
    pub from: BTreeSet<u32>,
    pub to: u32,
}

/// The input of an error handler. See [`Builder::on_error`](crate::Builder::on_error).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The path of the node that failed.
    pub node: String,
    /// The error's message.
    pub message: String,
    /// Whether it ran out of time.
    pub timed_out: bool,
}

impl Failure {
    /// The failure that a handler is given for this error, as when testing one.
    pub fn new(error: &Error) -> Self {
        let node = error.node().unwrap_or_default().into();
        Self {
            node,
            message: error.reason(),
            timed_out: error.kind() == ErrorKind::Timeout,
        }
    }
}

impl<S: State> NodeSpec<S> {
    pub(super) fn new(name: Name) -> Self {
        Self {
            name,
            parts: None,
            aliases: Vec::new(),
            policy: Policy::new(),
            rank: 0,
            edges: Goto::default(),
            branches: Vec::new(),
            routes: None,
            may_go: BTreeSet::new(),
            handlers: Vec::new(),
            arrives_at: Vec::new(),
            joined_by: Vec::new(),
            deferred: false,
            pause_before: false,
            pause_after: false,
            cache: None,
        }
    }

    pub(crate) fn body(&self) -> Option<&dyn Body<S>> {
        self.parts.as_ref().map(|parts| &*parts.body)
    }

    pub(crate) fn nested(&self) -> Option<&dyn super::Nested<S>> {
        self.body()?.nested()
    }
}

impl<S: State> Topology<S> {
    #[inline]
    pub(crate) fn node(&self, index: u32) -> &NodeSpec<S> {
        &self.nodes[index as usize]
    }

    /// Finds a node by a stored name.
    pub(crate) fn find(&self, name: &str) -> Result<u32> {
        let unknown = || {
            Error::incompatible(format!(
                "the graph has no node `{name}`; if it was renamed, add an alias"
            ))
        };
        self.by_name.get(name).copied().ok_or_else(unknown)
    }

    pub(crate) fn exit_names(&self) -> &'static [&'static str] {
        self.outline.exit_type.map_or(&[], |exits| exits.variants)
    }

    /// Shows `visit` the jumps that a node's own choice stands for.
    #[inline(always)]
    pub(crate) fn follow(&self, node: u32, next: &Next, visit: impl FnMut(&Jump)) -> Result<()> {
        let node = self.node(node);
        self.resolve(
            next,
            node.routes.as_ref().map_or(&[], |(_, routes)| routes),
            &node.may_go,
            visit,
        )
    }

    #[inline(always)]
    pub(crate) fn resolve(
        &self,
        next: &Next,
        routes: &[Goto],
        may_go: &BTreeSet<NodeId>,
        mut visit: impl FnMut(&Jump),
    ) -> Result<()> {
        let route = |index: &usize| {
            routes
                .get(*index)
                .ok_or_else(|| Error::usage("`Route::index` is out of range"))
        };
        match next {
            Next::Edges => {}
            Next::Route(index) => route(index)?.0.iter().for_each(visit),
            Next::Routes(chosen) => {
                for index in chosen {
                    route(index)?.0.iter().for_each(&mut visit);
                }
            }
            Next::Goto(goto) => {
                for jump in &goto.0 {
                    self.allow(jump, may_go)?;
                    visit(jump);
                }
            }
            Next::Settled(goto) => goto.0.iter().for_each(visit),
        }
        Ok(())
    }

    fn allow(&self, jump: &Jump, may_go: &BTreeSet<NodeId>) -> Result<()> {
        match jump {
            Jump::Node(to) | Jump::Send(to, _) | Jump::Exit(to) if to.graph != self.id => {
                Err(Error::usage("went to a node of another graph"))
            }
            Jump::Node(to) | Jump::Send(to, _) if !may_go.contains(to) => {
                Err(Error::usage(format!(
                    "went to `{}`, which is not among its targets",
                    self.node(to.index).name
                )))
            }
            _ => Ok(()),
        }
    }
}
