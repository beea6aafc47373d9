//! The ways in which an input merges into a field.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use serde_json::Value as Json;

use super::{Edit, NoInput};
use crate::error::{Error, ErrorKind, NodeResult, Result};
use crate::record::Input;
use crate::value::{Data, Value};

/// How inputs of type `I` merge into a field of type `T`.
pub struct Reducer<T, I> {
    pub(super) reduce: Box<Reduce<T, I>>,
    /// Looks at the field and an input before they merge, and returns the way back.
    pub(super) undo: fn(&T, &I) -> Restore<T>,
    /// `None` for a field that takes no inputs.
    pub(super) codec: Option<InputCodec<I>>,
}

debug_by_name!(Reducer<T, I>, [T, I]);

type Reduce<T, I> = dyn Fn(&mut T, I) -> NodeResult<Effect> + Send + Sync;
pub(super) type Restore<T> = Box<dyn FnOnce(&mut T)>;

/// What a reducer did, in terms that can be redone on encoded values.
pub(super) enum Effect {
    /// Only the result tells.
    Computed,
    Appended,
    Merged,
    Upserted(Vec<u32>),
    Removed(Vec<u32>),
}

pub(super) struct InputCodec<I> {
    pub encode: fn(&I) -> Result<Input>,
    pub decode: fn(&Input) -> Result<I>,
    /// The flag says that the JSON is a list of ids to remove.
    pub from_json: fn(Json, bool) -> Result<I>,
}

pub(super) fn from_json<T: Data>(json: Json) -> Result<T> {
    serde_json::from_value(json)
        .map_err(|cause| Error::new(ErrorKind::InvalidValue, "").caused_by(cause))
}

fn no_removal<I>() -> Result<I> {
    Err(Error::new(
        ErrorKind::InvalidValue,
        "only an `upsert` field can have items removed",
    ))
}

fn whole<T: Data, I>(field: &T, _: &I) -> Restore<T> {
    let old = field.clone();
    Box::new(|field| *field = old)
}

impl<T> Reducer<T, NoInput> {
    /// No reducer: the field is replaced, and two tasks doing so in one superstep conflict.
    pub fn replace() -> Self {
        Self {
            reduce: Box::new(|_, input| match input {}),
            undo: |_, input| match *input {},
            codec: None,
        }
    }
}

impl<T: Data, I: Data> Reducer<T, I> {
    fn new(
        reduce: impl Fn(&mut T, I) -> NodeResult<Effect> + Send + Sync + 'static,
        undo: fn(&T, &I) -> Restore<T>,
    ) -> Self {
        let codec = InputCodec {
            encode: |input| Value::encode(input).map(Input::Apply),
            decode: |input| match input {
                Input::Apply(value) => value.decode(),
                Input::Remove(_) => no_removal(),
            },
            from_json: |json, removal| {
                if removal {
                    no_removal()
                } else {
                    from_json(json)
                }
            },
        };
        Self {
            reduce: Box::new(reduce),
            undo,
            codec: Some(codec),
        }
    }

    /// Merges with your function. The whole field is stored after each superstep that changes it.
    pub fn custom(reduce: fn(&mut T, I)) -> Self {
        let reduce = move |field: &mut T, input| {
            reduce(field, input);
            Ok(Effect::Computed)
        };
        Self::new(reduce, whole)
    }
}

impl<T> Reducer<T, T> {
    /// Appends the input's items to the list.
    pub fn append() -> Self
    where
        T: List,
    {
        let reduce = |field: &mut T, more: T| {
            field.append(more);
            Ok(Effect::Appended)
        };
        Self::new(reduce, |field, _| {
            let length = field.items().len();
            Box::new(move |field| field.truncate(length))
        })
    }

    /// Adds the input to the number. Overflow is an error.
    pub fn add() -> Self
    where
        T: Number,
    {
        let reduce = |field: &mut T, more| {
            *field = field.checked_add(more).ok_or("the sum overflows")?;
            Ok(Effect::Computed)
        };
        Self::new(reduce, whole)
    }

    /// Inserts the input's entries into the map, replacing those with the same key.
    pub fn merge() -> Self
    where
        T: Map,
    {
        let reduce = |field: &mut T, more| {
            field.merge(more);
            Ok(Effect::Merged)
        };
        Self::new(reduce, T::undo_merge)
    }
}

impl<T: Identified> Reducer<Vec<T>, Edit<T>> {
    /// Replaces or appends items by id, and removes them by id. Finding an id scans the list.
    pub fn upsert() -> Self {
        let codec = InputCodec {
            encode: |edit| match edit {
                Edit::Upsert(items) => Value::encode(items).map(Input::Apply),
                Edit::Remove(ids) => Value::encode(ids).map(Input::Remove),
            },
            decode: |input| match input {
                Input::Apply(items) => items.decode().map(Edit::Upsert),
                Input::Remove(ids) => ids.decode().map(Edit::Remove),
            },
            from_json: |json, removal| {
                if removal {
                    from_json(json).map(Edit::Remove)
                } else {
                    from_json(json).map(Edit::Upsert)
                }
            },
        };
        Self {
            reduce: Box::new(|list, input| Ok(edit(list, input))),
            undo: undo_edit,
            codec: Some(codec),
        }
    }
}

/// Searches from the end, since recent items are the ones that get replaced.
fn position<T: Identified>(list: &[T], item: &T) -> Option<usize> {
    list.iter().rposition(|other| other.id() == item.id())
}

fn edit<T: Identified>(list: &mut Vec<T>, edit: Edit<T>) -> Effect {
    let mut positions = Vec::new();
    match edit {
        Edit::Upsert(items) => {
            for item in items {
                let at = position(list, &item).unwrap_or(list.len());
                positions.push(at as u32);
                match list.get_mut(at) {
                    Some(old) => *old = item,
                    None => list.push(item),
                }
            }
            Effect::Upserted(positions)
        }
        Edit::Remove(ids) => {
            positions.extend(
                (0..)
                    .zip(&*list)
                    .filter(|(_, item)| ids.contains(item.id()))
                    .map(|(at, _)| at),
            );
            list.retain(|item| !ids.contains(item.id()));
            Effect::Removed(positions)
        }
    }
}

#[expect(clippy::ptr_arg, reason = "must match the field's type")]
fn undo_edit<T: Identified>(list: &Vec<T>, edit: &Edit<T>) -> Restore<Vec<T>> {
    let saved = |at: usize| (at, list[at].clone());
    match edit {
        Edit::Upsert(items) => {
            let replaced: Vec<_> = items
                .iter()
                .filter_map(|item| position(list, item))
                .map(saved)
                .collect();
            let length = list.len();
            Box::new(move |list| {
                list.truncate(length);
                replaced.into_iter().for_each(|(at, item)| list[at] = item);
            })
        }
        Edit::Remove(ids) => {
            let removed: Vec<_> = (0..list.len())
                .filter(|&at| ids.contains(list[at].id()))
                .map(saved)
                .collect();
            Box::new(|list| {
                removed
                    .into_iter()
                    .for_each(|(at, item)| list.insert(at, item))
            })
        }
    }
}

/// An item of an `upsert` list.
#[diagnostic::on_unimplemented(
    message = "`upsert` needs to know the id of a `{Self}`",
    note = "implement `stepgraph::Identified` for it"
)]
pub trait Identified: Data {
    /// The id's type.
    type Id: Data + PartialEq + std::fmt::Debug;

    /// What tells this item from the others in its list.
    fn id(&self) -> &Self::Id;
}

/// Keeps these traits ours: stored operations rely on how each type is encoded.
mod sealed {
    pub trait Sealed {}
}
use sealed::Sealed;

/// A field that can `append`: a `Vec`, or your own type that keeps something beside its items, such
/// as an index. It must serialize as the plain sequence of its items, since only new ones are stored.
#[diagnostic::on_unimplemented(
    message = "this reducer needs a `Vec` of storable items, not `{Self}`"
)]
pub trait List: Data + FromIterator<Self::Item> {
    /// The items' type.
    type Item;

    /// The items, in order.
    fn items(&self) -> &[Self::Item];

    /// Adds the items of `more` at the end.
    fn append(&mut self, more: Self);

    /// Keeps the first `length` items.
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

/// A field that can `add`: an integer, a float or a `Duration`.
#[diagnostic::on_unimplemented(
    message = "`add` needs a number, not `{Self}`",
    note = "a list takes `append`; anything else takes `reduce = your_function`"
)]
pub trait Number: Data + Copy + Sealed {
    #[doc(hidden)]
    fn checked_add(self, other: Self) -> Option<Self>;
}

macro_rules! numbers {
    ($add:expr => $($number:ty)*) => {$(
        impl Sealed for $number {}

        #[diagnostic::do_not_recommend]
        impl Number for $number {
            fn checked_add(self, other: Self) -> Option<Self> {
                let add: fn(Self, Self) -> Option<Self> = $add;
                add(self, other)
            }
        }
    )*};
}

numbers!(|a, b| a.checked_add(b) => u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize std::time::Duration);
numbers!(|a, b| Some(a + b).filter(|sum| sum.is_finite()) => f32 f64);

/// A field that can `merge`: a `BTreeMap`, a `HashMap` or a `serde_json::Map`.
#[diagnostic::on_unimplemented(
    message = "`merge` needs a `BTreeMap` or `HashMap` of storable items, not `{Self}`"
)]
pub trait Map: Data + Sealed {
    #[doc(hidden)]
    fn merge(&mut self, more: Self);
    #[doc(hidden)]
    fn undo_merge(&self, more: &Self) -> Box<dyn FnOnce(&mut Self)>;
}

macro_rules! map {
    ([$($generics:tt)*] $map:ty) => {
        impl<$($generics)*> Sealed for $map {}

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Map for $map {
            fn merge(&mut self, more: Self) {
                self.extend(more);
            }

            fn undo_merge(&self, more: &Self) -> Restore<Self> {
                let old: Vec<_> = more.keys().map(|key| (key.clone(), self.get(key).cloned())).collect();
                Box::new(|map| {
                    for (key, value) in old {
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

map!([K: Data + Ord, V: Data] BTreeMap<K, V>);
map!([K: Data + Eq + Hash, V: Data, H: BuildHasher + Clone + Default + Send + Sync + 'static] HashMap<K, V, H>);
map!([] serde_json::Map<String, Json>);
