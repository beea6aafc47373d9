//! Who hears of a change to an item, in a database that only this process writes to.

use crate::store::{AtomicWrite, PutLog, Watchers};

/// The watchers and the log of puts of one database. The back end tells it of each change once the
/// change is durable.
#[derive(Debug, Default)]
pub(super) struct ItemChanges {
    pub watchers: Watchers,
    pub puts: PutLog,
}

impl ItemChanges {
    pub(super) fn put(&self, key: &[u8]) {
        self.puts.record(key);
        self.watchers.changed(key);
    }

    pub(super) fn removed(&self, key: &[u8]) {
        self.watchers.changed(key);
    }

    pub(super) fn written(&self, write: &AtomicWrite) {
        for (key, value) in write.changes() {
            match value {
                Some(_) => self.put(key),
                None => self.removed(key),
            }
        }
    }
}
