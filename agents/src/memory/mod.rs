//! Conversation memory that keeps a prompt small.
//!
//! A long conversation does not fit in a prompt, and most of it has no bearing on the next answer.
//! [`Memory`] picks the lines that do, until a [`Budget`] of tokens is spent. The result is called
//! a *context*, and it draws on three tiers:
//!
//! | Tier | What it holds | Where it is kept |
//! |---|---|---|
//! | Working | The message that is being answered | The state |
//! | Conversation | The earlier [`Turn`]s, and the facts that they set | A [`Transcript`] in the state |
//! | Long-term | A user's pinned facts, and a rolling summary of each of their conversations | The store |
//!
//! A fact is a [`Slot`] that your code attaches to a turn. A pinned fact is in every context.
//!
//! ```
//! use stepgraph_agents::memory::{Memory, Recollection, Slot, Transcript, Turn};
//!
//! let mut transcript = Transcript::default();
//! transcript.push(Turn::new("Ada", "No nuts, please.").slot(Slot::new("diet", "no nuts").pinned()));
//! transcript.push(Turn::new("Ada", "We land in Oslo on Friday."));
//! let context = Memory::new("travel").context("When do we land?", &transcript, &Recollection::default());
//! assert!(context.text.contains("no nuts") && context.text.contains("Friday"));
//! ```
//!
//! In a graph, implement [`Remembering`] for the state. Add [`Memory::context_node`] before the node
//! that calls the model, and [`Memory::remember_node`] after it.

mod budget;
mod candidates;
mod context;
mod long_term;
mod nodes;
mod settings;
mod summary;
mod text;
mod transcript;
mod tree;
mod turn;

pub use budget::Budget;
pub use context::Recalled;
pub use long_term::{Recollection, forget, recollect};
pub use nodes::Remembering;
pub use settings::Memory;
pub use summary::Summary;
pub(crate) use text::terms;
pub use transcript::Transcript;
pub use turn::{Slot, Turn};
