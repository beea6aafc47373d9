//! Kills a shop that runs the `order` example, again and again, until all its orders have ended.
//!
//! The shop's folder holds its database and two files that stand for the world outside: the requests
//! that the warehouse has received, and the customers' notes of what the shop has acknowledged.

mod check;
mod customers;
#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../../../examples/examples/order.rs"]
mod example;
mod fate;
mod kill;
mod notes;

pub use check::Outcome;
pub use customers::keep_shop;
pub use kill::{Tally, kill_shop};
