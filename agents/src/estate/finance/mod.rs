//! Deposit risk and loans, from the figures that the person states.
//!
//! A turn uses it in three steps, none of which does I/O:
//!
//! 1. [`read()`] the message, with the [`Figures`] of the conversation so far. The [`Reading`] says
//!    whether the message is about risk or a loan, and which bytes it accounts for.
//! 2. If the turn is taken as one about risk or a loan, store [`Reading::figures`] in place of the
//!    old ones. Sums in [`Reading::spans`] are then no bounds on prices. A loan's need is
//!    `Need::Loan { kind, amount: figures.loan_amount() }`, where `kind` is
//!    [`Figures::loan_kind`] if the person has named one.
//! 3. Answer with [`assess_risk`] or [`advise_loan`]. Both work without any data, and ask for what
//!    they lack.
//!
//! Call [`Figures::forget_home`] before [`read()`] when a message turns to another place or complex,
//! so that one home's value and liens are not taken for another's.

mod figures;
mod loan;
mod read;
mod risk;

pub(super) use figures::Figures;
pub use loan::LoanFigures;
pub(super) use loan::{Limits, LoanContext, advise_loan};
pub(super) use read::{Reading, Subject, read};
pub(super) use risk::assess_risk;
pub use risk::{DepositRisk, RiskLevel};
