//! A write of several keys with conditions, as a back end sees it.

use std::collections::BTreeMap;
use std::time::SystemTime;

/// Changes to several keys of a [`StoreBackend`](crate::store::StoreBackend), and the conditions on
/// which they are made.
///
/// The store builds it, and lends it to [`write_if`](crate::store::StoreBackend::write_if). A key
/// has at most one condition and one change, and both lists are in the byte order of the keys.
#[derive(Clone, Debug, Default)]
pub struct AtomicWrite {
    conditions: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    changes: BTreeMap<Vec<u8>, Option<NewValue>>,
}

/// The value that an [`AtomicWrite`] gives to a key.
#[derive(Clone, Debug)]
pub struct NewValue {
    bytes: Vec<u8>,
    expires: Option<SystemTime>,
}

impl AtomicWrite {
    /// Creates a write with no conditions and no changes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Requires `key` to have exactly `value`, or no value if that is `None`. This replaces an
    /// earlier condition on the key.
    pub fn expect(&mut self, key: &[u8], value: Option<Vec<u8>>) {
        self.conditions.insert(key.into(), value);
    }

    /// Sets the value of `key`. This replaces an earlier change to the key.
    pub fn put(&mut self, key: &[u8], bytes: Vec<u8>, expires: Option<SystemTime>) {
        let value = NewValue { bytes, expires };
        self.changes.insert(key.into(), Some(value));
    }

    /// Removes `key`. This replaces an earlier change to the key.
    pub fn remove(&mut self, key: &[u8]) {
        self.changes.insert(key.into(), None);
    }

    /// Iterates over the keys that have a condition, each with what
    /// [`get`](crate::store::StoreBackend::get) must return for it.
    pub fn conditions(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        let conditions = self.conditions.iter();
        conditions.map(|(key, value)| (key.as_slice(), value.as_deref()))
    }

    /// Iterates over the keys that change, each with its new value, or `None` if it is removed.
    pub fn changes(&self) -> impl Iterator<Item = (&[u8], Option<&NewValue>)> {
        let changes = self.changes.iter();
        changes.map(|(key, value)| (key.as_slice(), value.as_ref()))
    }
}

impl NewValue {
    /// Returns the bytes to store.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the time from which a sweep removes the key.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires
    }
}
