//! The things that the assistant talks about. Nothing here reads a message or a file.
//!
//! Most of these types are stored with threads, so their fields and variants keep their names.

mod article;
mod condition;
mod deal;
mod loan;
mod month;
mod need;
mod query;
mod region;
mod stored_deals;

pub(super) use article::Article;
pub(super) use condition::{Condition, Conditions, Field};
pub(super) use deal::{AREA_UNIT, Address, Deal, DealKind, PYEONG, Property};
pub(super) use loan::{Loan, LoanKind};
pub(super) use month::{month_at, month_index, month_name};
pub(super) use need::{Bounds, Found, Items, MarketNeed, Need};
pub(super) use query::{Level, Ranking, Target, View};
pub(super) use region::{PROVINCES, Region, district_codes};
