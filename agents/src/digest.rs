//! Short names for values, which serve as keys in stores and slots.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// Returns 32 hex digits that depend only on the value's JSON. They are stored, so they may not change.
pub(crate) fn digest(value: &impl Serialize) -> serde_json::Result<String> {
    let hash = Sha256::digest(serde_json::to_vec(value)?);
    Ok(hex::encode(&hash[..16]))
}
