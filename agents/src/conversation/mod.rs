//! What an agent needs of its state: messages, and slots if its middleware keeps anything.
//!
//! ```
//! use stepgraph::State;
//! use stepgraph_agents::conversation::{AgentState, Slots};
//! use stepgraph_agents::model::Message;
//!
//! #[derive(State, AgentState, Clone, Default)]
//! struct Support {
//!     #[state(upsert)]
//!     messages: Vec<Message>,
//!     #[state(merge)]
//!     slots: Slots,
//!     customer: String,
//! }
//! ```

mod slot;
mod state;
pub(crate) mod turn;

pub use slot::{HasSlots, Slot, Slots};
pub use state::AgentState;
pub use stepgraph_macros::AgentState;
