//! The one rule for requests: whatever a thread holds, the request made from it is one that providers
//! accept.
//!
//! `check` tells in one pass whether a request is fine as it is, which it nearly always is. If not,
//! `repair` makes a copy with the right shape, and `shrink` cuts that to the context. `size`
//! estimates tokens for all three.

mod check;
mod cuts;
mod fitted;
mod repair;
mod shorten;
mod shrink;
mod size;

pub(super) use check::is_legal_id;
pub use cuts::Cuts;
pub(super) use fitted::fit_within;
pub use fitted::{Fitted, fit};
