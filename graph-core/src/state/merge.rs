//! Applying updates to a state in memory.
//!
//! A checkpoint does not hold the whole state. It holds the operations that lead to it from the
//! checkpoint before, such as "append the input of task 2 to `findings`", which can be redone on
//! stored values without running a reducer. [`Schema::apply`] therefore does two things at once: it
//! changes the typed state, and it notes what it did in an [`OpLog`].

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smallvec::SmallVec;

use super::field::Recorder;
use super::schema::{FieldSpec, Schema, State};
use crate::error::Result;
use crate::record::{Action, Op};

/// Collects the operations that one superstep performs on the stored fields.
///
/// Whoever commits a superstep makes one, passes it to [`Schema::apply`] with each task's update,
/// and ends with [`Schema::finish_ops`]. The operations are incomplete until then.
pub(crate) struct OpLog {
    /// The position of the task whose update is applied next. The caller keeps it current.
    pub task: u32,
    ops: Vec<Op>,
    /// The indexes of the fields whose result has to be stored. Each is encoded once, at the end,
    /// however many tasks changed it.
    computed_fields: SmallVec<[usize; 4]>,
}

impl OpLog {
    /// Makes an empty log that reuses the allocation of `ops`.
    #[inline]
    pub(crate) fn reusing(mut ops: Vec<Op>) -> Self {
        ops.clear();
        Self {
            task: 0,
            ops,
            computed_fields: SmallVec::new(),
        }
    }
}

impl<S: State> Schema<S> {
    /// Moves the changes out of `update` and into `state`, and notes them in `log` if there is one.
    ///
    /// After an error, the state may hold a part of the update.
    #[inline]
    pub(crate) fn apply(
        &self,
        state: &mut S,
        update: &mut S::Update,
        mut log: Option<&mut OpLog>,
    ) -> Result<()> {
        for (index, spec) in self.fields.iter().enumerate() {
            let applied = match log.as_deref_mut() {
                Some(log) if spec.stored => spec.apply_and_log(index, state, update, log),
                _ => spec.field.apply(state, update, None),
            };
            applied.map_err(|error| spec.name_error(error))?;
        }
        Ok(())
    }

    /// Replaces `ops` with the operations in `log`, followed by a `Set` for each computed field.
    #[inline]
    pub(crate) fn finish_ops(&self, state: &S, log: &mut OpLog, ops: &mut Vec<Op>) -> Result<()> {
        std::mem::swap(ops, &mut log.ops);
        for &index in &log.computed_fields {
            self.fields[index].push_set_op(state, ops)?;
        }
        Ok(())
    }

    /// Calls `inspect` on the state with `update` applied, and then undoes the update.
    ///
    /// If a reducer fails, nothing is undone and the state must be discarded.
    pub(crate) fn preview<R>(
        &self,
        state: &mut S,
        update: &S::Update,
        inspect: impl FnOnce(&S) -> R,
    ) -> Result<R> {
        let mut undo_stack = Vec::new();
        for spec in &self.fields {
            let applied = spec.field.apply_with_undo(state, update, &mut undo_stack);
            applied.map_err(|error| spec.name_error(error))?;
        }
        let result = inspect(state);
        while let Some(undo) = undo_stack.pop() {
            undo(state);
        }
        Ok(result)
    }

    /// Returns a copy of `state` with the updates applied, for showing a superstep that is not
    /// committed. A field whose reducer fails or panics keeps its value, so that the thread can still
    /// be read. The commit reports that failure.
    pub(crate) fn apply_where_possible(&self, state: &S, updates: &mut [S::Update]) -> S {
        let mut merged = state.clone();
        let mut spare_copy = None;
        for spec in &self.fields {
            let applied = catch_unwind(AssertUnwindSafe(|| {
                let mut updates = updates.iter_mut();
                updates.try_for_each(|update| spec.field.apply(&mut merged, update, None))
            }));
            if !matches!(applied, Ok(Ok(()))) {
                let spare_copy = spare_copy.get_or_insert_with(|| state.clone());
                spec.field.swap(&mut merged, spare_copy);
            }
        }
        merged
    }

    /// Finds the first field that more than one of the updates replaces. Returns its name and the
    /// positions of the first two updates that do so.
    pub(crate) fn find_conflict<'a>(
        &self,
        updates: impl Iterator<Item = &'a S::Update> + Clone,
    ) -> Option<(&str, usize, usize)> {
        for spec in &self.fields {
            let mut first_writer = None;
            for (position, update) in updates.clone().enumerate() {
                if !spec.field.is_replaced_by(update) {
                    continue;
                }
                match first_writer {
                    None => first_writer = Some(position),
                    Some(first) => return Some((&spec.name, first, position)),
                }
            }
        }
        None
    }

    /// Extends `earlier` so that applying it equals applying the two updates in turn.
    pub(crate) fn combine(&self, earlier: &mut S::Update, mut later: S::Update) {
        for spec in &self.fields {
            spec.field.combine(earlier, &mut later);
        }
    }

    /// Gives the `per_run` fields their defaults, and notes that in `log` if there is one.
    pub(crate) fn reset_per_run(&self, state: &mut S, mut log: Option<&mut OpLog>) -> Result<()> {
        // Most states have no such field, so the default state is made only when it is needed.
        let mut defaults = None;
        for spec in &self.fields {
            if !spec.options.per_run {
                continue;
            }
            let defaults = defaults.get_or_insert_with(S::default);
            spec.field.swap(state, defaults);
            if let Some(log) = &mut log {
                spec.push_set_op(state, &mut log.ops)?;
            }
        }
        Ok(())
    }

    /// Gives the `skip` fields their defaults, so that a state which stayed in memory between two
    /// runs equals one that was read from storage.
    pub(crate) fn reset_skipped(&self, state: &mut Arc<S>) {
        let mut defaults = None;
        for spec in &self.fields {
            if spec.stored {
                continue;
            }
            let state = Arc::make_mut(state);
            let defaults = defaults.get_or_insert_with(S::default);
            spec.field.swap(state, defaults);
        }
    }
}

impl<S: State> FieldSpec<S> {
    /// Applies this field's change and notes it in `log`. `index` is the field's place in the schema.
    #[inline(always)]
    fn apply_and_log(
        &self,
        index: usize,
        state: &mut S,
        update: &mut S::Update,
        log: &mut OpLog,
    ) -> Result<()> {
        let mut store_result = false;
        let mut record = |action| {
            let field = self.name.clone();
            log.ops.push(Op { field, action });
        };
        let recorder = Recorder {
            task: log.task,
            record: &mut record,
            store_result: &mut store_result,
        };
        let applied = self.field.apply(state, update, Some(recorder));
        if store_result && !log.computed_fields.contains(&index) {
            log.computed_fields.push(index);
        }
        applied
    }

    /// Adds an operation that sets this field to its value in `state`, if the field is stored.
    #[inline]
    fn push_set_op(&self, state: &S, ops: &mut Vec<Op>) -> Result<()> {
        if let Some(encoded) = self.field.encode(state) {
            ops.push(Op {
                field: self.name.clone(),
                action: Action::Set(encoded.map_err(|error| self.name_error(error))?),
            });
        }
        Ok(())
    }
}
