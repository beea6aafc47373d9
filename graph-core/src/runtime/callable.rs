//! What a node can call, or start as a child.

use std::sync::Arc;

use super::graph::Graph;
use crate::error::Result;
use crate::graph::{Builder, Declarations};
use crate::state::State;

/// A [`Graph`] or a [`Workflow`](crate::Workflow), for [`Context::call`](crate::Context::call) and
/// [`Context::spawn`](crate::Context::spawn).
///
/// Implement it for a type of your own that wraps a graph, to give that graph a narrower input and
/// result.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be called",
    note = "pass a reference to a `Graph`, or to the `Workflow` that a `#[workflow]` function returns"
)]
pub trait Callable {
    /// The state of its graph.
    type State: State;

    /// What it is given.
    type Input;

    /// What it gives back.
    type Output: Send + 'static;

    /// The graph that does the work.
    fn graph(&self) -> &Graph<Self::State>;

    /// The update with which the graph starts.
    fn to_update(input: Self::Input) -> <Self::State as State>::Update;

    /// The result, given the graph's last state.
    fn to_output(state: Self::State) -> Result<Self::Output>;
}

/// A graph is given an update to its default state, and gives back its last state.
impl<S: State> Callable for Graph<S> {
    type State = S;
    type Input = S::Update;
    type Output = S;

    fn graph(&self) -> &Self {
        self
    }

    fn to_update(input: S::Update) -> S::Update {
        input
    }

    fn to_output(state: S) -> Result<S> {
        Ok(state)
    }
}

impl<S: State> Builder<S> {
    /// Declares the questions and signals that a graph which this one calls has declared, so that
    /// they can be answered and sent as JSON, and lets the inspector draw it. Calling it needs no
    /// declaration.
    pub fn calls(&mut self, callee: &impl Callable) -> &mut Self {
        self.include(&Declarations::new().calls(callee))
    }
}

impl Declarations {
    /// Adds all that a graph declares, as [`Builder::calls`] does.
    pub fn calls(mut self, callee: &impl Callable) -> Self {
        let outline = &callee.graph().topology.outline;
        self.extend(&outline.declarations);
        let diagram = Arc::clone(&outline.diagram);
        self.called.insert(diagram.name.clone(), diagram);
        self
    }
}
