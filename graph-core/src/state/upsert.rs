//! The `upsert` reducer, for a list whose items are replaced and removed by their ids.

use serde_json::Value as Json;

use super::reducer::{Effect, InputCodec, Reducer, Undo, from_json};
use crate::record::Input;
use crate::value::{Data, Value};

/// The input of an `upsert` field.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Edit<T: Identified> {
    /// Each item replaces the one that has its id, or is appended if there is none.
    Upsert(Vec<T>),
    /// Removes the items with these ids. An unknown id is not an error.
    Remove(Vec<T::Id>),
}

impl<T: Identified> Reducer<Vec<T>, Edit<T>> {
    /// Replaces or appends items by id, and removes them by id. Finding an id scans the list.
    pub fn upsert() -> Self {
        let reduce = |list: &mut Vec<T>, edit| match edit {
            Edit::Upsert(items) => Ok(upsert_items(list, items)),
            Edit::Remove(ids) => Ok(remove_items(list, &ids)),
        };
        let codec = InputCodec {
            encode: |edit| match edit {
                Edit::Upsert(items) => Value::encode(items).map(Input::Apply),
                Edit::Remove(ids) => Value::encode(ids).map(Input::Remove),
            },
            decode: |input| match input {
                Input::Apply(items) => items.decode().map(Edit::Upsert),
                Input::Remove(ids) => ids.decode().map(Edit::Remove),
            },
            rewrite_json: Some(T::rewrite_input),
            from_json: |items| from_json(items).map(Edit::Upsert),
            removal_from_json: |ids| from_json(ids).map(Edit::Remove),
        };
        Self {
            reduce: Box::new(reduce),
            prepare_undo: |list, edit| match edit {
                Edit::Upsert(items) => undo_upsert(list, items),
                Edit::Remove(ids) => undo_remove(list, ids),
            },
            codec: Some(codec),
        }
    }
}

/// Finds the item with this id. It searches from the end, since recent items are replaced most.
fn position_of<T: Identified>(list: &[T], id: &T::Id) -> Option<usize> {
    list.iter().rposition(|item| item.id() == id)
}

fn upsert_items<T: Identified>(list: &mut Vec<T>, items: Vec<T>) -> Effect {
    let mut positions = Vec::new();
    for item in items {
        match position_of(list, item.id()) {
            Some(position) => {
                positions.push(position as u32);
                list[position] = item;
            }
            None => {
                positions.push(list.len() as u32);
                list.push(item);
            }
        }
    }
    Effect::Upserted(positions)
}

fn remove_items<T: Identified>(list: &mut Vec<T>, ids: &[T::Id]) -> Effect {
    let mut positions = Vec::new();
    for (position, item) in list.iter().enumerate() {
        if ids.contains(item.id()) {
            positions.push(position as u32);
        }
    }
    list.retain(|item| !ids.contains(item.id()));
    Effect::Removed(positions)
}

/// Prepares to undo [`upsert_items`], by keeping the list's length and the items to be replaced.
fn undo_upsert<T: Identified>(list: &[T], items: &[T]) -> Undo<Vec<T>> {
    let length = list.len();
    let mut replaced = Vec::new();
    for item in items {
        if let Some(position) = position_of(list, item.id()) {
            replaced.push((position, list[position].clone()));
        }
    }
    Box::new(move |list| {
        list.truncate(length);
        for (position, item) in replaced {
            list[position] = item;
        }
    })
}

/// Prepares to undo [`remove_items`], by keeping the items to be removed.
fn undo_remove<T: Identified>(list: &[T], ids: &[T::Id]) -> Undo<Vec<T>> {
    let mut removed = Vec::new();
    for (position, item) in list.iter().enumerate() {
        if ids.contains(item.id()) {
            removed.push((position, item.clone()));
        }
    }
    Box::new(|list| {
        // The positions ascend, so all that came before an item is back when it is inserted.
        for (position, item) in removed {
            list.insert(position, item);
        }
    })
}

/// An item of an `upsert` list, which is told from the others by its id.
#[diagnostic::on_unimplemented(
    message = "`upsert` needs to know the id of a `{Self}`",
    note = "implement `stepgraph::Identified` for it"
)]
pub trait Identified: Data {
    /// The type of the id.
    type Id: Data + PartialEq + std::fmt::Debug;

    /// Returns the id, which no other item in the same list should have.
    fn id(&self) -> &Self::Id;

    /// Rewrites the JSON that a client gave as an input of an `upsert` list of these items, so that
    /// the type can have spellings of its own, such as an item that stands for a removal.
    ///
    /// It returns a list of items or an operator of [`Update::from_json`](crate::Update::from_json).
    /// The lists inside an operator are passed to it in turn. The default changes nothing.
    fn rewrite_input(input: Json) -> Json {
        input
    }
}
