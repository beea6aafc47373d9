//! What the assistant searches for, and what it finds.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::article::Article;
use super::deal::{Deal, DealKind, Property};
use super::loan::{Loan, LoanKind};
use super::region::Region;

/// Both ends are included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::estate) struct Range {
    pub min: Option<u64>,
    pub max: Option<u64>,
}

impl Range {
    fn holds(self, value: u64) -> bool {
        self.min.is_none_or(|min| min <= value) && self.max.is_none_or(|max| value <= max)
    }

    fn covers(self, other: Self) -> bool {
        self.holds(other.min.unwrap_or(0)) && self.holds(other.max.unwrap_or(u64::MAX))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::estate) struct Bounds {
    pub price: Range,
    pub rent: Range,
    pub area: Range,
}

impl Bounds {
    pub(in crate::estate) fn is_open(self) -> bool {
        self == Self::default()
    }

    pub(in crate::estate) fn hold(self, deal: &Deal) -> bool {
        self.price.holds(deal.price) && self.rent.holds(deal.rent) && self.area.holds(deal.area)
    }

    pub(in crate::estate) fn cover(self, other: Self) -> bool {
        self.price.covers(other.price)
            && self.rent.covers(other.rent)
            && self.area.covers(other.area)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::estate) enum Need {
    Market(MarketNeed),
    Loan {
        kind: LoanKind,
        amount: Option<u64>,
    },
    /// `topic` is a known topic's name, or else the question's keywords.
    Legal {
        topic: String,
        amount: Option<u64>,
    },
    /// The articles against which the lease with this hash is checked.
    Review {
        hash: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::estate) struct MarketNeed {
    pub region: Region,
    /// One complex in the region, as the data spells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub complex: Option<String>,
    pub property: Property,
    /// `None` is all of them.
    pub deal: Option<DealKind>,
    pub bounds: Bounds,
}

impl Need {
    pub(in crate::estate) fn source(&self) -> &'static str {
        match self {
            Self::Market(_) => "market",
            Self::Loan { .. } => "loan",
            Self::Legal { .. } | Self::Review { .. } => "legal",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::estate) struct Found {
    pub items: Items,
    /// The rows of the source that could not be read.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::estate) enum Items {
    Deals(#[serde(with = "super::stored_deals")] Arc<Vec<Deal>>),
    Loans(Arc<Vec<Loan>>),
    /// Best first.
    Articles(Arc<Vec<Article>>),
}
