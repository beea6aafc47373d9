//! An assistant for medical information, in Korean and English. It gathers a profile over a
//! conversation and raises a danger in the turn that reveals it. It does not diagnose or prescribe.
//!
//! ```
//! use stepgraph::MemoryCheckpointer;
//! use stepgraph_agents::medical::{AlertKind, Assistant, Settings};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> stepgraph::NodeResult<()> {
//! let assistant = Assistant::new(Settings::default(), MemoryCheckpointer::new())?;
//! assistant.ask("thread-1", "I take warfarin.").await?;
//! let reply = assistant.ask("thread-1", "아스피린도 먹고 있어요").await?;
//! assert_eq!(reply.alerts[0].kind, AlertKind::Interaction);
//! # Ok(()) }
//! ```

mod answer;
mod assistant;
mod causes;
mod english_words;
mod fact;
mod graph;
mod hangul;
mod knowledge;
mod labels;
mod library;
mod model;
mod nodes;
mod parts;
mod people;
mod profile;
mod protocol;
mod read;
mod region;
mod reply;
mod risk;
mod rule;
mod safety;
mod slots;
mod state;
mod table;
#[cfg(test)]
mod table_tests;
mod triage;
mod wording;

pub use assistant::{Assistant, Settings};
pub use fact::{Fact, Kind, Mention, Status};
pub use labels::Label;
#[doc(hidden)]
pub use parts::Parts;
pub use profile::Profile;
pub use region::Region;
pub use reply::{Alert, AlertKind, Citation, Hypothesis, Person, Reply, Urgency};
