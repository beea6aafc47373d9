//! What the assistant searches for, and what it finds.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use super::deal::{Deal, DealKind};
use super::region::Region;

/// Square metres in one 평.
pub(super) const PYEONG: f64 = 400.0 / 121.0;

/// Areas are whole numbers of this fraction of a square metre, which is as fine as the files are.
pub(super) const AREA_UNIT: f64 = 10_000.0;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub(super) enum Property {
    #[default]
    Apartment,
    Rowhouse,
    Officetel,
    House,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum LoanKind {
    Jeonse,
    Mortgage,
}

impl LoanKind {
    /// The kind of deal that it pays for.
    pub(super) fn deal(self) -> DealKind {
        match self {
            Self::Jeonse => DealKind::Jeonse,
            Self::Mortgage => DealKind::Sale,
        }
    }
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Range {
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
pub(super) struct Bounds {
    pub price: Range,
    pub rent: Range,
    pub area: Range,
}

impl Bounds {
    pub(super) fn is_open(self) -> bool {
        self == Self::default()
    }

    pub(super) fn hold(self, deal: &Deal) -> bool {
        self.price.holds(deal.price) && self.rent.holds(deal.rent) && self.area.holds(deal.area)
    }

    pub(super) fn cover(self, other: Self) -> bool {
        self.price.covers(other.price)
            && self.rent.covers(other.rent)
            && self.area.covers(other.area)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Need {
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
pub(super) struct MarketNeed {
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
    pub(super) fn source(&self) -> &'static str {
        match self {
            Self::Market(_) => "market",
            Self::Loan { .. } => "loan",
            Self::Legal { .. } | Self::Review { .. } => "legal",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Found {
    pub items: Items,
    /// The rows of the source that could not be read.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Items {
    Deals(#[serde(with = "super::deal::stored")] Arc<Vec<Deal>>),
    Loans(Arc<Vec<Loan>>),
    /// Best first.
    Articles(Arc<Vec<Article>>),
}

/// One way of taking one product.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Loan {
    pub kind: LoanKind,
    pub lender: String,
    pub product: String,
    pub month: String,
    /// The lowest yearly rate, in percent.
    pub rate: f64,
    pub amortising: bool,
    /// For a mortgage: whether it is for apartments, or for all else.
    pub for_apartments: Option<bool>,
    pub limit: String,
    /// The limit as a percentage of the price, and as a sum.
    pub share: Option<f64>,
    pub cap: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Article {
    pub law: String,
    pub number: String,
    pub title: String,
    pub text: String,
    /// As 2026-01-02.
    pub effective: Option<String>,
}
