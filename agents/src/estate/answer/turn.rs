//! What an answer is made from, and what the teams add to it.

use serde::{Deserialize, Serialize};

use crate::estate::domain::{Found, Items, Need};
use crate::estate::text::Language;
use crate::estate::understand::{Focus, Understanding};
use crate::estate::{
    Citation, DepositRisk, LeaseFinding, LoanFigures, MarketFigures, MonthFigures, RankedFigures,
};
use crate::reuse::{Decision, Evidence};

/// All that an answer is made from.
pub(in crate::estate) struct Turn<'a> {
    pub message: &'a str,
    pub understanding: &'a Understanding,
    pub focus: &'a Focus,
    pub results: Vec<(&'a Decision<Need>, &'a Evidence<Need, Found>)>,
}

/// What a team found out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::estate) struct Findings {
    pub paragraphs: Vec<String>,
    pub market: Vec<MarketFigures>,
    pub series: Vec<MonthFigures>,
    pub ranking: Vec<RankedFigures>,
    pub risk: Option<DepositRisk>,
    pub loan: Option<LoanFigures>,
    pub articles: Vec<Citation>,
    pub clauses: Vec<LeaseFinding>,
}

impl<'a> Turn<'a> {
    pub(super) fn language(&self) -> Language {
        self.understanding.language
    }

    /// Each need that has a result, with the need that the result was found for.
    pub(super) fn found(&self) -> impl Iterator<Item = (&'a Need, &'a Need, &'a Items)> {
        self.results.iter().filter_map(|&(decision, held)| {
            Some((&decision.need, &held.need, &held.found.as_ref().ok()?.items))
        })
    }
}
