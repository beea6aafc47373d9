//! The undos that an attempt collects while it unwinds.
//!
//! An undo is a closure, and so cannot be stored. To get it back, the node is run again over its
//! record, and each step that it passes hands its undo to the attempt.

use futures_util::future::BoxFuture;

use super::attempt::Attempt;
use super::policy::Policy;
use super::step_info::Step;
use crate::error::NodeResult;
use crate::value::Value;

/// The compensation of a step that has succeeded.
pub(crate) struct Undo {
    pub(super) key: String,
    pub(super) policy: Policy,
    /// The step's recorded result.
    pub(super) result: Value,
    pub(super) body: UndoBody,
    /// The step is a point of no return, which keeps the steps before it from being undone.
    pub(super) is_irreversible: bool,
}

pub(super) type UndoBody =
    Box<dyn FnMut(&Value, Step) -> BoxFuture<'static, NodeResult<()>> + Send>;

impl Attempt {
    pub(super) fn add_undo(&self, undo: Undo) {
        let key = undo.key.clone();
        self.work.lock().undos.insert(key, Box::new(undo));
        self.wake_driver();
    }

    /// The keys of the armed steps whose undos the node has yet to hand over.
    pub(crate) fn missing_undos(&self) -> Vec<String> {
        let mut armed = self.armed_steps();
        let work = self.work.lock();
        armed.retain(|key| !work.undos.contains_key(key));
        armed
    }

    /// The undos of the armed steps, in the order in which they have to run.
    pub(crate) fn take_undos(&self) -> Vec<Undo> {
        let armed = self.armed_steps();
        let mut work = self.work.lock();
        let undos = armed.iter().rev().filter_map(|key| work.undos.remove(key));
        undos
            .filter_map(|undo| Some(*undo.downcast().ok()?))
            .collect()
    }

    pub(super) fn note_undo(&self) {
        self.work.lock().has_undo = true;
    }

    /// Whether the node has come to a step that has an undo, in this attempt.
    pub(crate) fn has_undo(&self) -> bool {
        self.work.lock().has_undo
    }

    /// Their keys, in the order in which they were armed.
    fn armed_steps(&self) -> Vec<String> {
        let armed = self.recorded(|progress| Some(progress.undos.clone()));
        let mut armed = Vec::from_iter(armed.unwrap_or_default());
        armed.sort_unstable_by_key(|(_, place)| *place);
        armed.into_iter().map(|(key, _)| key).collect()
    }
}
