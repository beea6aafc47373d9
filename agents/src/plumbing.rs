//! What the macros' code refers to. It is not part of the API.

pub use {schemars, serde};
