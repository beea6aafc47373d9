//! The memory as two nodes.

use std::sync::Arc;

use stepgraph::{AnyNode, Context, State};

use super::{Memory, Recalled, Transcript, Turn};

/// A state with a [`Transcript`] in a `#[state(append)]` field.
pub trait Remembering: State {
    /// The earlier turns.
    fn transcript(&self) -> &Transcript;

    /// Whose long-term memory to use, which takes a graph with a store. `None` uses none.
    fn user(&self) -> Option<&str>;

    /// The message being answered.
    fn question(&self) -> &str;

    /// The turns to add once it has been: mostly that message and the reply.
    fn exchange(&self) -> Vec<Turn>;

    /// The update that sets the context.
    fn with_context(context: Recalled) -> Self::Update;

    /// The update that appends to the transcript.
    fn with_turns(turns: Vec<Turn>) -> Self::Update;
}

impl Memory {
    /// The node `build_context`.
    pub fn context_node<S: Remembering>(&self) -> AnyNode<S> {
        let memory = Arc::new(self.clone());
        AnyNode::from_fn("build_context", move |state: Arc<S>, (), ctx: Context| {
            let memory = memory.clone();
            async move {
                let earlier = memory.recollect(&ctx, state.user()).await?;
                Ok(S::with_context(memory.context(
                    state.question(),
                    state.transcript(),
                    &earlier,
                )))
            }
        })
    }

    /// The node `remember`. It stores pinned facts at once, and renews the summary every second exchange.
    pub fn remember_node<S: Remembering>(&self) -> AnyNode<S> {
        let memory = Arc::new(self.clone());
        AnyNode::from_fn("remember", move |state: Arc<S>, (), ctx: Context| {
            let memory = memory.clone();
            async move {
                let turns = state.exchange();
                if let Some(user) = state.user() {
                    memory
                        .keep(&ctx, user, state.transcript().turns(), &turns)
                        .await?;
                }
                Ok(S::with_turns(turns))
            }
        })
    }
}
