//! The world outside the process, which outlives a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

/// What has happened. Work is named by its label, which is its place in the program.
#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    /// The idempotency key under which each effect was first asked for.
    pub effects: BTreeMap<String, String>,
    /// The task that each effect which has an undo belongs to.
    pub undoable: BTreeMap<String, String>,
    /// The effects that were undone, in order.
    pub undone: Vec<String>,
    /// The steps, calls and tasks whose results have been handed on, and so must be durable.
    pub seen: BTreeSet<String>,
    /// The tasks whose nodes have returned, which a crash or a cancel may still take back.
    pub returned: BTreeSet<String>,
    /// The graphs whose clean-up nodes have run.
    pub cleaned_up: BTreeSet<String>,
    /// The signals that each operation has taken.
    pub taken: BTreeMap<String, Vec<u32>>,
    /// The thread to which each signal was sent, and whether the send has been acknowledged.
    pub sent: Vec<(String, bool)>,
    pub is_cancelled: bool,
    pub faults: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct World(pub Arc<Mutex<Ledger>>);

impl World {
    /// A service that ignores a repeat with the same key.
    pub(super) fn apply(&self, label: &str, key: String) {
        let ledger = &mut *self.0.lock();
        if ledger.seen.contains(label) {
            ledger
                .faults
                .push(format!("{label} ran again after it was recorded"));
        }
        if ledger.undone.iter().any(|undone| undone == label) {
            ledger
                .faults
                .push(format!("{label} ran again after it was undone"));
        }
        if *ledger.effects.entry(label.into()).or_insert(key.clone()) != key {
            ledger.faults.push(format!("{label} ran under two keys"));
        }
    }

    pub(super) fn undo(&self, label: &str) {
        let ledger = &mut *self.0.lock();
        if !ledger.effects.contains_key(label) {
            ledger
                .faults
                .push(format!("{label} was undone and never done"));
        }
        if ledger.undone.last().is_none_or(|last| last != label) {
            ledger.undone.push(label.into());
        }
    }

    pub(super) fn see(&self, label: &str) {
        self.0.lock().seen.insert(label.into());
    }

    pub(super) fn has_applied(&self, label: &str) -> bool {
        self.0.lock().effects.contains_key(label)
    }

    pub(super) fn take(&self, label: &str, signals: Vec<u32>) {
        let ledger = &mut *self.0.lock();
        if *ledger.taken.entry(label.into()).or_insert(signals.clone()) != signals {
            ledger
                .faults
                .push(format!("{label} took other signals in a rerun"));
        }
    }
}
