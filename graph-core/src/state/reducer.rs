//! The ways in which an input merges into a field.
//!
//! Besides merging, a reducer does two things for the runtime. It reports an [`Effect`], so that a
//! checkpoint can store "these items were appended" in place of the whole list. And it can undo an
//! input, so that a router can see one task's update without a copy of the state being made.

use serde_json::Value as Json;

use super::change::NoInput;
use super::reducible::{List, Map, Number};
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
