//! Rebuilds a thread from its records, without the program that wrote them.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::error::{Error, Result};
use crate::record::{
    Action, Commit, Execution, Fields, Frontier, Input, Name, Op, Progress, Record, Snapshot,
    Source, Write, Writes,
};
use crate::value::Value;

/// A thread as it stands after the records that have been applied to it, the first of which is a
/// snapshot. Its fields stay encoded: commits say what became of them, so no reducer is needed.
#[derive(Clone, Default)]
pub(crate) struct Fold {
    pub execution: Execution,
    pub frontier: Frontier,
    fields: BTreeMap<Name, Field>,
}

/// A field's value. It is taken apart when an operation first needs its items.
#[derive(Clone)]
enum Field {
    Whole(Value),
    List(Vec<Value>),
    Map(IndexMap<Value, Value>),
}

/// Finds the updates of a commit's tasks, to which its operations refer.
#[derive(Clone, Copy)]
pub(super) struct TaskWrites<'a> {
    pub commit: &'a Commit,
    /// The progress just before the commit.
    pub progress: &'a Progress,
}

impl Fold {
    pub(crate) fn apply(&mut self, number: u64, mut record: Record) -> Result<()> {
        match &mut record {
            Record::Snapshot(snapshot) => {
                self.fields = std::mem::take(&mut snapshot.values)
                    .into_iter()
                    .map(|(name, value)| (name, Field::Whole(value)))
                    .collect();
                self.frontier = std::mem::take(&mut snapshot.frontier);
            }
            Record::Commit(commit) if commit.scope.is_empty() => {
                self.apply_operations(number, commit)?;
                self.frontier.advance(commit);
            }
            _ => {}
        }
        self.execution.apply(number, record);
        Ok(())
    }

    pub(crate) fn values(&self) -> Fields {
        self.fields
            .iter()
            .map(|(name, field)| (name.clone(), field.to_value()))
            .collect()
    }

    pub(crate) fn into_snapshot(self) -> Snapshot {
        Snapshot {
            previous: None,
            values: self.values(),
            execution: self.execution,
            frontier: self.frontier,
        }
    }

    fn apply_operations(&mut self, number: u64, commit: &Commit) -> Result<()> {
        let writes = TaskWrites {
            commit,
            progress: &self.execution.progress,
        };
        for op in &commit.ops {
            let field = self.fields.get_mut(&op.field);
            if field.and_then(|field| field.apply(op, writes)).is_none() {
                let message = format!("record {number}: does not fit field `{}`", op.field);
                return Err(Error::damaged(message));
            }
        }
        Ok(())
    }
}

impl<'a> TaskWrites<'a> {
    /// The update of the task at this position.
    pub(super) fn of_task(self, task: u32) -> Option<&'a Writes> {
        if let Some(writes) = &self.commit.writes {
            return Some(writes);
        }
        let progress = self.progress.tasks.get(&[task][..])?;
        Some(&progress.result.as_ref()?.writes)
    }

    fn write(self, task: u32, field: &Name) -> Option<&'a Write> {
        self.of_task(task)?
            .iter()
            .find(|write| write.field == *field)
    }

    fn input(self, source: Source, field: &Name) -> Option<&'a Value> {
        let write = self.write(source.task, field)?;
        match write.inputs.get(source.input as usize)? {
            Input::Apply(value) => Some(value),
            Input::Remove(_) => None,
        }
    }
}

impl Field {
    /// Returns `None` if the operation does not fit the field or refers to a missing input.
    fn apply(&mut self, op: &Op, writes: TaskWrites<'_>) -> Option<()> {
        match &op.action {
            Action::Set(value) => *self = Self::Whole(value.clone()),
            Action::Adopt { task } => {
                let value = writes.write(*task, &op.field)?.set.clone()?;
                *self = Self::Whole(value);
            }
            Action::Append(source) => {
                let items = writes.input(*source, &op.field)?.items()?;
                self.as_list()?.extend(items);
            }
            Action::Merge(source) => {
                let entries = writes.input(*source, &op.field)?.entries()?;
                self.as_map()?.extend(entries);
            }
            Action::Upsert(source, positions) => {
                let items = writes.input(*source, &op.field)?.items()?;
                upsert(self.as_list()?, items, positions)?;
            }
            Action::Remove(positions) => remove(self.as_list()?, positions),
        }
        Some(())
    }

    fn as_list(&mut self) -> Option<&mut Vec<Value>> {
        if let Self::Whole(value) = self {
            *self = Self::List(value.items()?);
        }
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    fn as_map(&mut self) -> Option<&mut IndexMap<Value, Value>> {
        if let Self::Whole(value) = self {
            *self = Self::Map(value.entries()?.into_iter().collect());
        }
        match self {
            Self::Map(entries) => Some(entries),
            _ => None,
        }
    }

    fn to_value(&self) -> Value {
        match self {
            Self::Whole(value) => value.clone(),
            Self::List(items) => Value::list(items),
            Self::Map(entries) => Value::map(entries.iter()),
        }
    }
}

fn upsert(list: &mut Vec<Value>, items: Vec<Value>, positions: &[u32]) -> Option<()> {
    for (item, &position) in items.into_iter().zip(positions) {
        if position as usize == list.len() {
            list.push(item);
        } else {
            *list.get_mut(position as usize)? = item;
        }
    }
    Some(())
}

fn remove(list: &mut Vec<Value>, ascending_positions: &[u32]) {
    let mut position = 0;
    list.retain(|_| {
        let is_removed = ascending_positions.binary_search(&position).is_ok();
        position += 1;
        !is_removed
    });
}
