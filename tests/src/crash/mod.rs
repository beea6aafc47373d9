//! Crash tests: simulated at every write, and real.

mod kill;
mod simulate;
pub mod volume;

pub use kill::{kill_rounds, work_until_killed};
pub use simulate::simulate;
