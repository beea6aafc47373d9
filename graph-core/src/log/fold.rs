//! Rebuilds a thread from its records, without the program that wrote them.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::error::{Error, Result};
use crate::record::{
    Action, Commit, Fields, Frontier, Input, Ledger, Name, Op, Record, Snapshot, Source, Writes,
};
use crate::value::Value;

#[derive(Clone, Default)]
pub(crate) struct Fold {
    pub ledger: Ledger,
    pub frontier: Frontier,
    fields: BTreeMap<Name, Field>,
}

/// A field is taken apart when an operation first needs its items.
#[derive(Clone)]
enum Field {
    Whole(Value),
    List(Vec<Value>),
    Map(IndexMap<Value, Value>),
}

impl Fold {
    pub(crate) fn apply(&mut self, number: u64, mut record: Record) -> Result<()> {
        match &mut record {
            Record::Snapshot(snapshot) => {
                let values = std::mem::take(&mut snapshot.values);
                self.fields = values
                    .into_iter()
                    .map(|(name, value)| (name, Field::Whole(value)))
                    .collect();
                self.frontier = std::mem::take(&mut snapshot.frontier);
            }
            Record::Commit(commit) if commit.scope.is_empty() => {
                for op in &commit.ops {
                    let applied = redo(&mut self.fields, op, |task| {
                        writes_of(&self.ledger, commit, task)
                    });
                    let misfit = || {
                        Error::damaged(format!(
                            "record {number}: does not fit field `{}`",
                            op.field
                        ))
                    };
                    applied.ok_or_else(misfit)?;
                }
                self.frontier.advance(commit);
            }
            _ => {}
        }
        self.ledger.apply(number, record);
        Ok(())
    }

    pub(crate) fn values(&self) -> Fields {
        let whole = |field: &Field| match field {
            Field::Whole(value) => value.clone(),
            Field::List(items) => Value::list(items),
            Field::Map(entries) => Value::map(entries.iter()),
        };
        self.fields
            .iter()
            .map(|(name, field)| (name.clone(), whole(field)))
            .collect()
    }

    pub(crate) fn into_snapshot(self) -> Snapshot {
        Snapshot {
            previous: None,
            values: self.values(),
            ledger: self.ledger,
            frontier: self.frontier,
        }
    }
}

/// The update of one task of `commit`, given the ledger as it was before.
pub(super) fn writes_of<'a>(
    ledger: &'a Ledger,
    commit: &'a Commit,
    task: u32,
) -> Option<&'a Writes> {
    commit.writes.as_ref().or_else(|| {
        Some(
            &ledger
                .progress
                .tasks
                .get(&[task][..])?
                .done
                .as_ref()?
                .writes,
        )
    })
}

fn redo<'a>(
    fields: &mut BTreeMap<Name, Field>,
    op: &Op,
    writes: impl Fn(u32) -> Option<&'a Writes>,
) -> Option<()> {
    let write = |task| writes(task)?.iter().find(|write| write.field == op.field);
    let input = |source: &Source| match write(source.task)?.inputs.get(source.input as usize)? {
        Input::Apply(value) => Some(value),
        Input::Remove(_) => None,
    };
    let field = fields.get_mut(&op.field)?;
    match &op.action {
        Action::Set(value) => *field = Field::Whole(value.clone()),
        Action::Adopt { task } => *field = Field::Whole(write(*task)?.set.clone()?),
        Action::Append(source) => field.list()?.extend(input(source)?.items()?),
        Action::Merge(source) => field.map()?.extend(input(source)?.entries()?),
        Action::Upsert(source, positions) => {
            let list = field.list()?;
            for (item, &at) in input(source)?.items()?.into_iter().zip(positions) {
                if at as usize == list.len() {
                    list.push(item);
                } else {
                    *list.get_mut(at as usize)? = item;
                }
            }
        }
        Action::Remove(positions) => {
            let mut each = 0..;
            field.list()?.retain(|_| {
                each.next()
                    .is_none_or(|at| positions.binary_search(&at).is_err())
            });
        }
    }
    Some(())
}

impl Field {
    fn list(&mut self) -> Option<&mut Vec<Value>> {
        if let Self::Whole(value) = self {
            *self = Self::List(value.items()?);
        }
        if let Self::List(items) = self {
            Some(items)
        } else {
            None
        }
    }

    fn map(&mut self) -> Option<&mut IndexMap<Value, Value>> {
        if let Self::Whole(value) = self {
            *self = Self::Map(value.entries()?.into_iter().collect());
        }
        if let Self::Map(entries) = self {
            Some(entries)
        } else {
            None
        }
    }
}
