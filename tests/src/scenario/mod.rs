//! Plays the scenarios of `data/scenarios.md` through the public API. All superstep logic is the runtime's.

mod build;
mod format;
mod play;
mod world;

pub use format::{Case, Op, Scenario, cases};
pub use play::{Backend, Player, play};
pub use world::World;
