//! What a turn gives back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finance::{DepositRisk, LoanFigures};
use super::lease::LeaseFinding;
use crate::reuse::{Action, Reason, Verdict};

/// What a message asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Intent {
    /// Prices in a place.
    MarketInquiry,
    /// A question of law.
    LegalConsult,
    /// A question of loans.
    LoanConsult,
    /// How safe a deposit is.
    RiskAnalysis,
    /// Overall advice, or several topics at once.
    Comprehensive,
    /// Narrowing or widening the last results.
    DataFiltering,
    /// Checking a lease.
    ContractReview,
    /// Drafting a lease.
    ContractCreation,
    /// Not about real estate.
    Irrelevant,
    /// About real estate, but more has to be said.
    #[default]
    Unclear,
}

impl Intent {
    /// Whether the message asks for something that the assistant gives.
    pub(super) fn is_answerable(self) -> bool {
        !matches!(self, Self::Irrelevant | Self::Unclear)
    }
}

/// Whether a turn has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReplyStatus {
    /// It has.
    #[default]
    Done,
    /// It waits for [`Assistant::answer`](super::Assistant::answer).
    Interrupted,
}

/// The result of a turn. Money is in won.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// Whether the turn has ended.
    pub status: ReplyStatus,
    /// What the message was taken to ask.
    pub intent: Intent,
    /// How much was reused; `None` if nothing was needed.
    pub decision: Option<Verdict>,
    /// The answer or the question, in the person's language.
    pub text: String,
    /// What was needed, and where it came from.
    pub needs: Vec<NeedReport>,
    /// Prices, for each region.
    pub market: Vec<MarketFigures>,
    /// The person's own words that the answer does not apply.
    #[serde(default)]
    pub unapplied: Vec<String>,
    /// For a trend, each month that has deals, one place after the other.
    #[serde(default)]
    pub series: Vec<MonthFigures>,
    /// For a ranking, its places in order.
    #[serde(default)]
    pub ranking: Vec<RankedFigures>,
    /// A deposit's risk, if the figures for it are known.
    #[serde(default)]
    pub risk: Option<DepositRisk>,
    /// A loan's payment and limit, as far as the figures for them are known.
    #[serde(default)]
    pub loan: Option<LoanFigures>,
    /// The clauses of a reviewed lease that take a right away.
    #[serde(default)]
    pub findings: Vec<LeaseFinding>,
    /// The articles cited, best first.
    pub articles: Vec<Citation>,
    /// Searches that failed, and what is wrong with the data. The latter is not in `text`, and a thread
    /// gets each such warning once.
    pub warnings: Vec<String>,
    /// Whether the data is the made-up sample.
    pub sample: bool,
}

/// One need of a turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NeedReport {
    /// `market`, `loan` or `legal`.
    pub source: String,
    /// For the market, the narrowest place asked for.
    pub region: Option<String>,
    /// What became of it.
    pub action: Action,
    /// Why.
    pub reason: Reason,
    /// The confidence in the best earlier evidence; 0 with none.
    pub confidence: f64,
}

/// The deals that match in one region. For leases, the figures are of deposits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MarketFigures {
    /// The narrowest place asked for.
    pub region: String,
    /// How many deals match.
    pub count: usize,
    /// Their mean; 0 with none.
    pub mean: u64,
    /// Their median; 0 with none.
    pub median: u64,
}

/// The deals that match in one month.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MonthFigures {
    /// The place or complex.
    pub region: String,
    /// Such as `2026-05`.
    pub month: String,
    /// How many deals match.
    pub count: usize,
    /// Their median.
    pub median: u64,
}

/// One row of a ranking.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RankedFigures {
    /// The district, dong or complex.
    pub region: String,
    /// How many deals match there.
    pub count: usize,
    /// Their median.
    pub median: u64,
}

/// An article of a statute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    /// The statute's name.
    pub law: String,
    /// Such as `제6조의3`.
    pub article: String,
}
