//! What a parent and its child thread store of each other.

use serde::{Deserialize, Serialize};

use super::names::Fields;

/// A child, as its parent knows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChildLink {
    /// The id of the child's thread.
    pub id: String,
    pub graph: String,
    /// The version of the child's state type.
    pub version: u32,
    /// Equals the child's [`Parent::token`].
    pub token: String,
    /// The child goes on when its parent is cancelled.
    pub is_detached: bool,
}

/// A parent, as its child knows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parent {
    pub thread: String,
    pub graph: String,
    /// Names the one call of `spawn` that made the child. It tells a repeat of that call from
    /// another one that chose the same id.
    pub token: String,
}

/// How a child ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    /// It ran to its end. These are its last state, and the version of that state's type.
    Done {
        version: u32,
        values: Fields,
    },
    /// It failed with this message.
    Failed(String),
    Cancelled,
}
