//! The `tags` column, by which threads are found by metadata or by parent, through one index.
//!
//! The first eight bytes of each tag are one of the thread's [terms]. An empty tag ends the terms.

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::checkpoint::{Query, Summary, terms};

/// How many bytes of its hash stand for a metadata entry or a parent.
const TAG_SIZE: usize = 16;

/// Returns the tags of a thread's row.
pub(super) fn tags_of(summary: &Summary) -> Vec<Vec<u8>> {
    let metadata = summary.metadata();
    let (reserved, searchable): (Vec<_>, Vec<_>) = metadata
        .iter()
        .partition(|(key, _)| terms::is_reserved(key));
    let mut tags = Vec::new();
    for (key, value) in &searchable {
        tags.push(metadata_tag(key, value));
    }
    tags.extend(summary.parent().map(parent_tag));
    let nested = searchable
        .into_iter()
        .filter(|(_, value)| value.is_object() || value.is_array());
    let nested_terms = terms::of_metadata(nested);
    for term in nested_terms.iter().chain(&summary.header.terms) {
        tags.push(term.to_be_bytes().to_vec());
    }
    if !reserved.is_empty() {
        tags.push(Vec::new());
        tags.extend(reserved.iter().map(|(key, value)| metadata_tag(key, value)));
    }
    tags
}

/// Returns the tags that a thread must have to match `query`.
pub(super) fn tags_required_by(query: &Query) -> Vec<Vec<u8>> {
    let mut tags = Vec::new();
    for (key, value) in &query.metadata {
        tags.push(metadata_tag(key, value));
    }
    tags.extend(query.parent.as_deref().map(parent_tag));
    tags
}

/// Hashes a JSON string, which cannot be mistaken for the JSON array of a metadata entry.
fn parent_tag(parent: &str) -> Vec<u8> {
    hash(&Json::from(parent))
}

/// Returns the hash that stands for one metadata entry in the `tags` column.
///
/// The entry itself cannot be stored there: `jsonb` refuses a NUL, and an index refuses a long
/// value. Objects are sorted first, so that equal values have equal hashes.
fn metadata_tag(key: &str, value: &Json) -> Vec<u8> {
    let mut entry = Json::Array(vec![key.into(), value.clone()]);
    entry.sort_all_objects();
    hash(&entry)
}

fn hash(json: &Json) -> Vec<u8> {
    Sha256::digest(json.to_string())[..TAG_SIZE].to_vec()
}
