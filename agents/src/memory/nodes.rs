//! The two nodes that put the memory in a graph, and the trait through which they reach its state.

use std::sync::Arc;

use stepgraph::{AnyNode, Context, State};

use super::{Memory, Recalled, Transcript, Turn};

/// A state that has a [`Transcript`] in a field marked `#[state(append)]`.
pub trait Remembering: State {
    /// Returns the turns before the present exchange.
    fn transcript(&self) -> &Transcript;

    /// Returns the user whose long-term memory to use, or `None` to use none.
    ///
    /// With a user, the graph must have a store.
    fn user(&self) -> Option<&str>;

    /// Returns the message that is being answered.
    fn question(&self) -> &str;

    /// Returns the turns to add to the transcript once the message has been answered. They are
    /// usually that message and the reply.
    fn exchange(&self) -> Vec<Turn>;

    /// Returns the update that puts `context` in the state.
    fn with_context(context: Recalled) -> Self::Update;

    /// Returns the update that appends `turns` to the transcript.
    fn with_turns(turns: Vec<Turn>) -> Self::Update;
}

impl Memory {
    /// Returns the node `build_context`, which puts the context for the present message in the state.
    pub fn context_node<S: Remembering>(&self) -> AnyNode<S> {
        let memory = Arc::new(self.clone());
        AnyNode::from_fn("build_context", move |state: Arc<S>, (), ctx: Context| {
            let memory = memory.clone();
            async move {
                let recollection = memory.recollect(&ctx, state.user()).await?;
                let context = memory.context(state.question(), state.transcript(), &recollection);
                Ok(S::with_context(context))
            }
        })
    }

    /// Returns the node `remember`, which appends the present exchange to the transcript.
    ///
    /// If the state has a user, the node also stores the exchange's pinned facts, and renews the
    /// conversation's summary after every second exchange.
    pub fn remember_node<S: Remembering>(&self) -> AnyNode<S> {
        let memory = Arc::new(self.clone());
        AnyNode::from_fn("remember", move |state: Arc<S>, (), ctx: Context| {
            let memory = memory.clone();
            async move {
                let new_turns = state.exchange();
                if let Some(user) = state.user() {
                    let old_turns = state.transcript().turns();
                    memory.save(&ctx, user, old_turns, &new_turns).await?;
                }
                Ok(S::with_turns(new_turns))
            }
        })
    }
}
