//! How records refer to nodes, fields, tasks and questions.

use std::collections::BTreeMap;
use std::sync::Arc;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::value::Value;

/// The name of a node or a field.
pub(crate) type Name = Arc<str>;

/// A state, field by field.
pub(crate) type Fields = BTreeMap<Name, Value>;

/// Addresses a task by its position among the due tasks, after the positions of the subgraph tasks
/// around it. `[2, 0]` is the first task of the subgraph that runs as the root graph's third task.
///
/// A graph's *scope* is the path of the task that runs it, so the root graph's scope is empty.
pub(crate) type Path = Vec<u32>;

/// A random 128-bit name.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, Deserialize,
)]
pub(crate) struct Id(#[serde(with = "hex::serde")] pub [u8; 16]);

impl Id {
    pub(crate) fn random() -> Self {
        Self(crate::random::bits().to_be_bytes())
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
