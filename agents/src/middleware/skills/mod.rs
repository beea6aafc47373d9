//! Skills in the Agent Skills format: folders with a `SKILL.md`, which an agent loads on demand.

mod manifest;
mod middleware;

pub use middleware::Skills;
