//! The reuse nodes, on a source of freight quotes.

mod ahead;
mod content;
mod judging;
mod rig;
mod sharing;
