//! An assistant for Korean real estate: prices, loans, tenancy law and leases, from a data folder.
//!
//! ```
//! use stepgraph::MemoryCheckpointer;
//! use stepgraph_agents::estate::{Assistant, Settings};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> stepgraph::NodeResult<()> {
//! let assistant = Assistant::new(Settings::default(), MemoryCheckpointer::new())?;
//! let reply = assistant.ask("thread-1", "강남구 아파트 전세 시세").await?;
//! assert!(reply.market[0].count > 0);
//! # Ok(()) }
//! ```

// A turn passes through the folders in this order, and `graph` wires them together:
//
// 1. `understand` reads the message, with the readers of `finance`, `law` and `lease`.
// 2. `search` serves the turn's needs from `data`, unless earlier evidence does.
// 3. `answer` computes and words the reply, again with `finance`, `law` and `lease`.
//
// All of them build on `domain` and `text`.

#[macro_use]
mod text;

mod answer;
mod assistant;
mod data;
mod domain;
mod finance;
mod graph;
mod law;
mod lease;
mod reply;
mod search;
mod settings;
mod understand;

pub use assistant::Assistant;
pub use data::DealsApi;
pub use finance::{DepositRisk, LoanFigures, RiskLevel};
pub use lease::{LeaseFile, LeaseFinding};
pub use reply::{
    Citation, Intent, MarketFigures, MonthFigures, NeedReport, RankedFigures, Reply, ReplyStatus,
};
pub use settings::Settings;
