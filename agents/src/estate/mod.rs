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

mod amount;
#[macro_use]
mod answer;
mod assistant;
mod blanks;
mod data;
mod deal;
mod finance;
mod graph;
mod language;
mod law;
mod lease;
mod need;
mod public;
mod query;
mod region;
mod reply;
mod source;
mod understand;

pub use assistant::{Assistant, Settings};
pub use data::DealsApi;
pub use finance::{DepositRisk, LoanFigures, RiskLevel};
pub use lease::{LeaseFile, LeaseFinding};
pub use reply::{
    Citation, Intent, MarketFigures, MonthFigures, NeedReport, RankedFigures, Reply, ReplyStatus,
};
