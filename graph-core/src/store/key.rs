//! How a namespace and a key become the one key that a back end sees.
//!
//! Each label is followed by the byte 2, and the item's key is preceded by the byte 1. So the item
//! `language` in `["users", "ada"]` is stored under `users\x02ada\x02\x01language`. Labels have no
//! control characters, which gives the encoding three properties:
//!
//! - It can be decoded, whatever the item's key contains.
//! - The items in a namespace and below it are exactly those whose keys start with its prefix.
//! - A namespace's own items sort before the namespaces below it.

use crate::error::{Error, ErrorKind, Result};

/// The most bytes in an encoded key. Long keys would make sled's index pages so large that it stops
/// syncing them.
const MAX_KEY: usize = 400;

const KEY_START: u8 = 1;
const LABEL_END: u8 = 2;

/// An item's namespace and key, as the user gave them.
pub(super) struct DecodedKey {
    pub namespace: Vec<String>,
    pub key: String,
}

/// Returns the bytes that begin the key of every item in `namespace` and below it.
pub(super) fn namespace_prefix(namespace: &[&str]) -> Result<Vec<u8>> {
    let mut prefix = Vec::new();
    for label in namespace {
        if label.is_empty() || label.contains(char::is_control) {
            return Err(Error::usage(format!(
                "namespace {namespace:?} has an empty label or a control character"
            )));
        }
        prefix.extend_from_slice(label.as_bytes());
        prefix.push(LABEL_END);
    }
    Ok(prefix)
}

/// Returns the key under which the back end keeps an item.
pub(super) fn encode_key(namespace: &[&str], key: &str) -> Result<Vec<u8>> {
    let mut encoded = namespace_prefix(namespace)?;
    encoded.push(KEY_START);
    encoded.extend_from_slice(key.as_bytes());
    check_key_length(&encoded)?;
    Ok(encoded)
}

/// Reverses [`encode_key`]. Any bytes decode to something, so that a damaged item can be named.
pub(super) fn decode_key(encoded: &[u8]) -> DecodedKey {
    let text = String::from_utf8_lossy(encoded);
    let (labels, key) = text
        .split_once(char::from(KEY_START))
        .unwrap_or(("", &text));
    let labels = labels.split_terminator(char::from(LABEL_END));
    DecodedKey {
        namespace: labels.map(String::from).collect(),
        key: key.to_owned(),
    }
}

/// Fails if an encoded key is longer than a back end has to accept.
pub(super) fn check_key_length(encoded: &[u8]) -> Result<()> {
    let length = encoded.len();
    if length > MAX_KEY {
        let message = format!("a namespace and key take {length} bytes; the limit is {MAX_KEY}");
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(())
}

/// Returns a key that sorts after every key that starts with `prefix`. Keys are UTF-8, which never
/// has the byte 0xFF.
pub(super) fn prefix_end(prefix: &[u8]) -> Vec<u8> {
    [prefix, &[0xFF]].concat()
}

/// Returns the first key that sorts after `key`.
pub(super) fn key_after(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}
