//! Which part of the database is whose.

use serde::{Deserialize, Serialize};
use stepgraph::Store;

use crate::error::{ApiError, ApiResult};

/// In bytes. With the owner's prefix, a thread's id must fit both the core's limit and a key in the store.
const MAX_THREAD_ID: usize = 180;
pub(crate) const MAX_OWNER: usize = 64;

pub(crate) fn is_a_name(owner: &str) -> bool {
    (1..=MAX_OWNER).contains(&owner.len())
        && !owner.contains(|letter: char| letter == '/' || letter.is_control())
}

/// `None` on a server with no keys, whose one user has the whole database.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Owner(pub Option<String>);

impl Owner {
    /// The owner whose [prefix](Self::prefix) a thread's key begins with, if it begins with one.
    pub(crate) fn named_in(key: &str) -> Self {
        match key.split_once('/') {
            Some((name, _)) if is_a_name(name) => Self(Some(name.into())),
            _ => Self(None),
        }
    }

    /// What the ids of their threads begin with in the database.
    pub(crate) fn prefix(&self) -> String {
        match &self.0 {
            Some(name) => format!("{name}/"),
            None => String::new(),
        }
    }

    pub(crate) fn thread(&self, id: &str) -> ApiResult<ThreadId> {
        if id.is_empty() || id.len() > MAX_THREAD_ID || id.contains(char::is_control) {
            return Err(ApiError::invalid(format!(
                "a thread's id has 1 to {MAX_THREAD_ID} bytes and no control characters"
            )));
        }
        Ok(ThreadId {
            owner: self.clone(),
            id: id.into(),
        })
    }

    /// Their part of the store.
    pub(crate) fn store(&self, whole: &Store) -> stepgraph::Result<Store> {
        match &self.0 {
            Some(name) => whole.within(&["owners", name]),
            None => Ok(whole.clone()),
        }
    }
}

/// A thread as its owner knows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThreadId {
    pub owner: Owner,
    pub id: String,
}

impl ThreadId {
    /// Its id in the database.
    pub(crate) fn key(&self) -> String {
        self.owner.prefix() + &self.id
    }
}
