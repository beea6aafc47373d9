//! A loan's payment, its share of income and its limit, and the products that could give it.

mod advice;
mod case;
mod limit;
mod payment;
mod products;
mod table;

pub use advice::LoanFigures;
pub(in crate::estate) use advice::advise_loan;
pub(in crate::estate) use case::LoanContext;
pub(in crate::estate) use table::Limits;
