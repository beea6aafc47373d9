//! Crash tests: simulated at every write, and real.

mod kill;
pub mod orders;
mod simulate;
pub mod volume;

pub use kill::{kill_rounds, work_until_killed};
pub use simulate::simulate;
