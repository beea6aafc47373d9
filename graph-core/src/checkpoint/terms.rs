//! The terms under which the index of threads lists them.
//!
//! A term is the first eight bytes of a SHA-256 hash, so all have one size. They are stored, and
//! PostgreSQL's `index.sql` computes some of them too, so what is hashed may not change.

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

/// A thread is listed under at most this many values of its metadata, since each costs a write
/// whenever the thread's status changes.
const MAX_METADATA_TERMS: usize = 64;

pub(crate) type Term = u64;

pub(crate) fn hash(bytes: impl AsRef<[u8]>) -> Term {
    let digest = Sha256::digest(bytes);
    let first = digest.first_chunk().copied().unwrap_or_default();
    Term::from_be_bytes(first)
}

pub(crate) fn graph(name: &str) -> Term {
    hash(format!("graph:{name}"))
}

pub(crate) fn group(name: &str) -> Term {
    hash(format!("group:{name}"))
}

pub(crate) fn activity(name: &str) -> Term {
    hash(format!("activity:{name}"))
}

pub(crate) fn parent(id: &str) -> Term {
    hash(Json::from(id).to_string())
}

/// Stands for the values that a thread has past the limit. Every search by metadata includes it.
pub(crate) fn more_metadata() -> Term {
    hash("more metadata")
}

/// Returns whether a key of [`Run::thread_metadata`](crate::Run::thread_metadata) is one under which
/// stepgraph's own programs keep notes. Those change with every run, and are not indexed.
pub(crate) fn is_reserved(key: &str) -> bool {
    key.starts_with("stepgraph_")
}

/// Returns the terms of a thread that has this metadata.
pub(crate) fn of_metadata<'a>(
    metadata: impl IntoIterator<Item = (&'a String, &'a Json)>,
) -> Vec<Term> {
    let mut terms = of_leaves(metadata, MAX_METADATA_TERMS + 1);
    if let Some(past_limit) = terms.get_mut(MAX_METADATA_TERMS) {
        *past_limit = more_metadata();
    }
    terms
}

/// Returns a term for each of the first `limit` values that are neither lists nor objects. A term
/// covers the keys that lead to its value, but no position in a list.
pub(crate) fn of_leaves<'a>(
    metadata: impl IntoIterator<Item = (&'a String, &'a Json)>,
    limit: usize,
) -> Vec<Term> {
    let mut terms = Vec::new();
    for (key, value) in metadata {
        for leaf in leaves(value, limit - terms.len()) {
            terms.push(hash(json!([key, leaf]).to_string()));
        }
    }
    terms
}

/// Splits a value into at most `limit` values of the same shape that hold one leaf each.
fn leaves(value: &Json, limit: usize) -> Vec<Json> {
    let mut found = Vec::new();
    match value {
        _ if limit == 0 => {}
        Json::Object(fields) => {
            for (key, field) in fields {
                let inner = leaves(field, limit - found.len());
                found.extend(inner.into_iter().map(|leaf| json!({ key: leaf })));
            }
        }
        Json::Array(items) => {
            for item in items {
                let inner = leaves(item, limit - found.len());
                found.extend(inner.into_iter().map(|leaf| json!([leaf])));
            }
        }
        leaf => found.push(leaf.clone()),
    }
    found
}
