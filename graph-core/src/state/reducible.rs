//! The types of field that the `append`, `add` and `merge` reducers work on.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use serde_json::Value as Json;

use crate::value::Data;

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

            fn undo_merge(&self, more: &Self) -> Box<dyn FnOnce(&mut Self)> {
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
