//! The ways in which an input merges into a field.
//!
//! Besides merging, a reducer does two things for the runtime. It reports an [`Effect`], so that a
//! checkpoint can store "these items were appended" in place of the whole list. And it can undo an
//! input, so that a router can see one task's update without a copy of the state being made.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use serde_json::Value as Json;

use super::change::NoInput;
use crate::error::{Error, ErrorKind, NodeResult, Result};
use crate::record::Input;
use crate::value::{self, Data, Value};

/// The rule by which inputs of type `I` merge into a field of type `T`.
///
/// Each stored field is given one in [`Schema::field`](super::Schema::field). The derive picks it
/// from the field's `#[state(…)]` attribute.
pub struct Reducer<T, I> {
    pub(super) reduce: Box<ReduceFn<T, I>>,
    /// Is called just before `reduce`, with the same arguments, and saves what that will overwrite.
    pub(super) prepare_undo: fn(&T, &I) -> Undo<T>,
    /// This is `None` for a field that takes no inputs.
    pub(super) codec: Option<InputCodec<I>>,
}

debug_by_name!(Reducer<T, I>, [T, I]);

type ReduceFn<T, I> = dyn Fn(&mut T, I) -> NodeResult<Effect> + Send + Sync;

/// Reverses one change to a `T`. Any later changes must have been reversed first.
pub(super) type Undo<T> = Box<dyn FnOnce(&mut T)>;

/// What a reducer did with one input. All effects but `Computed` can be redone on encoded values.
pub(super) enum Effect {
    /// The reducer computed a new value, so the whole field has to be stored.
    Computed,
    /// The input's items were added at the end of the list.
    Appended,
    /// The input's entries were inserted into the map.
    Merged,
    /// The input's items were put at these positions in the list.
    Upserted(Vec<u32>),
    /// The items at these ascending positions were removed from the list.
    Removed(Vec<u32>),
}

/// Converts a reducer's inputs to and from their stored form, and reads them from JSON.
pub(super) struct InputCodec<I> {
    pub encode: fn(&I) -> Result<Input>,
    pub decode: fn(&Input) -> Result<I>,
    /// Rewrites the JSON of an input before it is read. The result may be an operator.
    pub rewrite_json: Option<fn(Json) -> Json>,
    pub from_json: fn(Json) -> Result<I>,
    /// Reads the list of ids in `{"$remove": ids}`.
    pub removal_from_json: fn(Json) -> Result<I>,
}

/// Deserializes JSON. The error's message is serde's own.
pub(super) fn from_json<T: Data>(json: Json) -> Result<T> {
    value::from_json(json).map_err(|cause| Error::new(ErrorKind::InvalidValue, "").caused_by(cause))
}

fn removal_not_supported() -> Error {
    let message = "only an `upsert` field can have items removed";
    Error::new(ErrorKind::InvalidValue, message)
}

impl<T> Reducer<T, NoInput> {
    /// Takes no inputs, so the field can only be replaced. It is a conflict if two tasks replace it
    /// in one superstep.
    pub fn replace() -> Self {
        Self {
            reduce: Box::new(|_, input| match input {}),
            prepare_undo: |_, input| match *input {},
            codec: None,
        }
    }
}

impl<T: Data, I: Data> Reducer<T, I> {
    /// Makes a reducer whose inputs are stored as they are, and which has no removals.
    fn new(
        reduce: impl Fn(&mut T, I) -> NodeResult<Effect> + Send + Sync + 'static,
        prepare_undo: fn(&T, &I) -> Undo<T>,
    ) -> Self {
        let codec = InputCodec {
            encode: |input| Value::encode(input).map(Input::Apply),
            decode: |input| match input {
                Input::Apply(value) => value.decode(),
                Input::Remove(_) => Err(removal_not_supported()),
            },
            rewrite_json: None,
            from_json,
            removal_from_json: |_| Err(removal_not_supported()),
        };
        Self {
            reduce: Box::new(reduce),
            prepare_undo,
            codec: Some(codec),
        }
    }

    /// Merges with your function. The whole field is stored after each superstep that changes it.
    pub fn custom(reduce: fn(&mut T, I)) -> Self {
        let reduce = move |field: &mut T, input| {
            reduce(field, input);
            Ok(Effect::Computed)
        };
        Self::new(reduce, undo_from_copy)
    }
}

impl<T> Reducer<T, T> {
    /// Appends the input's items to the list.
    pub fn append() -> Self
    where
        T: List,
    {
        let reduce = |field: &mut T, input: T| {
            field.append(input);
            Ok(Effect::Appended)
        };
        Self::new(reduce, undo_append)
    }

    /// Adds the input to the number. Overflow is an error.
    pub fn add() -> Self
    where
        T: Number,
    {
        let reduce = |field: &mut T, input| {
            *field = field.checked_add(input).ok_or("the sum overflows")?;
            Ok(Effect::Computed)
        };
        Self::new(reduce, undo_from_copy)
    }

    /// Inserts the input's entries into the map, replacing those with the same key.
    pub fn merge() -> Self
    where
        T: Map,
    {
        let reduce = |field: &mut T, input| {
            field.merge(input);
            Ok(Effect::Merged)
        };
        Self::new(reduce, T::undo_merge)
    }
}

/// Prepares to undo any input, by keeping a copy of the whole field.
fn undo_from_copy<T: Data, I>(field: &T, _input: &I) -> Undo<T> {
    let old = field.clone();
    Box::new(|field| *field = old)
}

/// Prepares to undo an append, by keeping the list's length.
fn undo_append<T: List>(list: &T, _input: &T) -> Undo<T> {
    let length = list.items().len();
    Box::new(move |list| list.truncate(length))
}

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

/// Keeps other crates from implementing `Number` and `Map`, because the stored operations rely on
/// how each type is encoded.
mod sealed {
    pub trait Sealed {}
}
use sealed::Sealed;

/// The type of a field with the `append` reducer.
///
/// This is a `Vec`, or a type of your own that keeps something beside its items, such as an index.
/// It must serialize as the plain sequence of its items, since only the new items are stored.
#[diagnostic::on_unimplemented(
    message = "this reducer needs a `Vec` of storable items, not `{Self}`"
)]
pub trait List: Data + FromIterator<Self::Item> {
    /// The type of the items.
    type Item;

    /// Returns the items, in order.
    fn items(&self) -> &[Self::Item];

    /// Adds the items of `more` at the end.
    fn append(&mut self, more: Self);

    /// Keeps the first `length` items and removes the rest.
    fn truncate(&mut self, length: usize);
}

#[diagnostic::do_not_recommend]
impl<T: Data> List for Vec<T> {
    type Item = T;

    fn items(&self) -> &[T] {
        self
    }

    fn append(&mut self, more: Self) {
        self.extend(more);
    }

    fn truncate(&mut self, length: usize) {
        Vec::truncate(self, length);
    }
}

/// The type of a field with the `add` reducer: an integer, a float or a `Duration`.
#[diagnostic::on_unimplemented(
    message = "`add` needs a number, not `{Self}`",
    note = "a list takes `append`; anything else takes `reduce = your_function`"
)]
pub trait Number: Data + Copy + Sealed {
    #[doc(hidden)]
    fn checked_add(self, other: Self) -> Option<Self>;
}

/// Implements [`Number`] for types that have a `checked_add` of their own.
macro_rules! impl_exact_number {
    ($($number:ty),*) => {$(
        impl Sealed for $number {}

        #[diagnostic::do_not_recommend]
        impl Number for $number {
            fn checked_add(self, other: Self) -> Option<Self> {
                <$number>::checked_add(self, other)
            }
        }
    )*};
}

/// Implements [`Number`] for floats, where a sum that is not finite counts as an overflow.
macro_rules! impl_float_number {
    ($($float:ty),*) => {$(
        impl Sealed for $float {}

        #[diagnostic::do_not_recommend]
        impl Number for $float {
            fn checked_add(self, other: Self) -> Option<Self> {
                let sum = self + other;
                sum.is_finite().then_some(sum)
            }
        }
    )*};
}

impl_exact_number!(u8, u16, u32, u64, u128, usize);
impl_exact_number!(i8, i16, i32, i64, i128, isize);
impl_exact_number!(std::time::Duration);
impl_float_number!(f32, f64);

/// The type of a field with the `merge` reducer: a `BTreeMap`, a `HashMap` or a `serde_json::Map`.
#[diagnostic::on_unimplemented(
    message = "`merge` needs a `BTreeMap` or `HashMap` of storable items, not `{Self}`"
)]
pub trait Map: Data + Sealed {
    #[doc(hidden)]
    fn merge(&mut self, more: Self);
    #[doc(hidden)]
    fn undo_merge(&self, more: &Self) -> Box<dyn FnOnce(&mut Self)>;
}

/// Implements [`Map`] for a type. Its generic parameters go in the square brackets.
macro_rules! impl_map {
    ([$($generics:tt)*] $map:ty) => {
        impl<$($generics)*> Sealed for $map {}

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Map for $map {
            fn merge(&mut self, more: Self) {
                self.extend(more);
            }

            fn undo_merge(&self, more: &Self) -> Undo<Self> {
                let mut old_entries = Vec::new();
                for key in more.keys() {
                    old_entries.push((key.clone(), self.get(key).cloned()));
                }
                Box::new(|map| {
                    for (key, value) in old_entries {
                        match value {
                            Some(value) => map.insert(key, value),
                            None => map.remove(&key),
                        };
                    }
                })
            }
        }
    };
}

impl_map!([K: Data + Ord, V: Data] BTreeMap<K, V>);
impl_map!([K: Data + Eq + Hash, V: Data, H: BuildHasher + Clone + Default + Send + Sync + 'static] HashMap<K, V, H>);
impl_map!([] serde_json::Map<String, Json>);
