//! Loan products, as lenders disclose them.

use serde::{Deserialize, Serialize};

use super::deal::DealKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::estate) enum LoanKind {
    Jeonse,
    Mortgage,
}

impl LoanKind {
    /// The kind of deal that it pays for.
    pub(in crate::estate) fn deal(self) -> DealKind {
        match self {
            Self::Jeonse => DealKind::Jeonse,
            Self::Mortgage => DealKind::Sale,
        }
    }
}

/// One way of taking one product.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::estate) struct Loan {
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
