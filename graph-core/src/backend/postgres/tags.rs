//! The `tags` column, by which threads are found through one index whatever their metadata holds.

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::checkpoint::Summary;

/// How many bytes of its hash stand for a metadata entry.
const TAG_SIZE: usize = 16;

/// Returns the tags of a thread's row.
pub(super) fn tags_of(summary: &Summary) -> Vec<Vec<u8>> {
    let mut tags = Vec::new();
    for (key, value) in &summary.metadata() {
        tags.push(metadata_tag(key, value));
    }
    tags
}

/// Returns the hash that stands for one metadata entry in the `tags` column.
///
/// The entry itself cannot be stored there: `jsonb` refuses a NUL, and an index refuses a long
/// value. Objects are sorted first, so that equal values have equal hashes.
pub(super) fn metadata_tag(key: &str, value: &Json) -> Vec<u8> {
    let mut entry = Json::Array(vec![key.into(), value.clone()]);
    entry.sort_all_objects();
    let hash = Sha256::digest(entry.to_string());
    hash[..TAG_SIZE].to_vec()
}
