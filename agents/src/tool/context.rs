//! What a tool is told besides its arguments.

use std::sync::Arc;

use stepgraph::state::Schema;
use stepgraph::{Context, State, Update};

use crate::model::ToolCall;

/// The state of a tool that neither reads nor updates one, and so fits every agent.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct NoState;

/// The update of [`NoState`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct NoUpdate;

impl State for NoState {
    type Update = NoUpdate;

    fn describe(_: &mut Schema<Self>) {}
}

impl Update for NoUpdate {
    type State = NoState;
}

/// What a tool is told besides its arguments.
#[derive(Clone)]
pub struct ToolContext<S = NoState> {
    pub(crate) state: Arc<S>,
    pub(crate) ctx: Context,
    pub(crate) call: ToolCall,
    pub(crate) idempotency_key: String,
}

impl<S> ToolContext<S> {
    /// The agent's state, with the reply that made this call as its last message.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// For steps, questions and calls, and for the run's context values, store and events.
    ///
    /// A tool that uses it to step, ask or call starts again from the top after a pause or a crash,
    /// as a node does. Its effects then belong in steps.
    pub fn context(&self) -> &Context {
        &self.ctx
    }

    /// The model's call.
    pub fn call(&self) -> &ToolCall {
        &self.call
    }

    /// The same for every attempt at this call. See [`stepgraph::Step::idempotency_key`].
    pub fn idempotency_key(&self) -> String {
        self.idempotency_key.clone()
    }

    pub(super) fn without_state(self) -> ToolContext {
        ToolContext {
            state: Arc::new(NoState),
            ctx: self.ctx,
            call: self.call,
            idempotency_key: self.idempotency_key,
        }
    }
}

impl<S> std::fmt::Debug for ToolContext<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ToolContext")
            .field("call", &self.call)
            .finish_non_exhaustive()
    }
}

/// What the body of a [`Tool::new`](super::Tool::new) is told. A [`ToolContext`] has all this and more.
#[derive(Clone, Debug)]
pub struct Invocation(pub(super) ToolContext);

impl Invocation {
    /// See [`ToolContext::context`].
    pub fn context(&self) -> &Context {
        self.0.context()
    }

    /// See [`ToolContext::idempotency_key`].
    pub fn idempotency_key(&self) -> String {
        self.0.idempotency_key()
    }
}
