//! One field of a state, with its types erased.
//!
//! The fields of a state have different types, but a schema keeps them in one list. [`TypedField`]
//! knows the types of one field, and the schema calls it through the trait [`Field`]. Throughout
//! this file `S` is the state, `U` its update, `T` the field's type and `I` its reducer's input.

use serde_json::Value as Json;

use super::change::Change;
use super::operators::Operation;
use super::reducer::{Effect, InputCodec, Reducer, Undo, from_json};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Action, Source, Write};
use crate::value::{Data, Value};

/// A pair of functions that find a field of type `T` inside a struct of type `S`.
pub struct Lens<S, T> {
    get: fn(&S) -> &T,
    get_mut: fn(&mut S) -> &mut T,
}

debug_by_name!(Lens<S, T>, [S, T]);

impl<S, T> Lens<S, T> {
    /// Makes a lens from two functions, which must return the same field.
    pub fn new(get: fn(&S) -> &T, get_mut: fn(&mut S) -> &mut T) -> Self {
        Self { get, get_mut }
    }
}

/// Receives what a field did to the state, so that the superstep's commit can record it.
pub(super) struct Recorder<'a> {
    /// The position, in its superstep, of the task whose update is being applied.
    pub task: u32,
    /// Is called for each change that can be redone on stored values.
    pub record: &'a mut dyn FnMut(Action),
    /// Is set after a change that cannot be redone, so the field's result has to be stored.
    pub store_result: &'a mut bool,
}

/// What a schema can do with a field without knowing its type.
///
/// Each method takes a whole state or update and touches only its own field of it. Errors do not
/// name the field, because the schema adds the name.
pub(super) trait Field<S, U>: Send + Sync {
    /// Returns whether the field takes inputs, and is not only ever replaced.
    fn has_reducer(&self) -> bool;

    /// Returns whether `update` replaces the field.
    fn is_replaced_by(&self, update: &U) -> bool;

    /// Moves the field's change out of `update` and into `state`.
    fn apply(&self, state: &mut S, update: &mut U, recorder: Option<Recorder<'_>>) -> Result<()>;

    /// Applies a copy of the field's change, and pushes what reverses it onto `undo_stack`.
    fn apply_with_undo(
        &self,
        state: &mut S,
        update: &U,
        undo_stack: &mut Vec<Undo<S>>,
    ) -> Result<()>;

    /// Moves the field's change out of `later` and adds it to the one in `earlier`.
    fn combine(&self, earlier: &mut U, later: &mut U);

    /// Exchanges the field's values in two states.
    fn swap(&self, a: &mut S, b: &mut S);

    /// Encodes the field's value. Returns `None` if the field is not stored.
    fn encode(&self, state: &S) -> Option<Result<Value>>;

    /// Sets the field in `state` to a stored value.
    fn decode(&self, value: &Value, state: &mut S) -> Result<()>;

    /// Fails unless the field's type reads this value.
    fn check(&self, value: &Value) -> Result<()>;

    /// Returns whether the field is stored and `update` changes it.
    fn has_change_to_store(&self, update: &U) -> bool;

    /// Overwrites `write` with the field's change. The caller sets the name in `write`.
    fn encode_change(&self, update: &U, write: &mut Write) -> Result<()>;

    /// Adds a stored change to `update`.
    fn decode_change(&self, write: &Write, update: &mut U) -> Result<()>;

    /// Adds a change in the JSON form that [`Update`](crate::Update) describes to `update`.
    fn change_from_json(&self, json: Json, update: &mut U) -> Result<()>;
}

/// The serde functions of a stored field. They are kept as pointers so that [`TypedField`] needs no
/// serde bounds, which the type of a `skip` field may not meet.
pub(super) struct Codec<T> {
    encode: fn(&T) -> Result<Value>,
    decode: fn(&Value) -> Result<T>,
    from_json: fn(Json) -> Result<T>,
}

impl<T: Data> Codec<T> {
    pub(super) fn new() -> Self {
        Self {
            encode: Value::encode,
            decode: Value::decode,
            from_json,
        }
    }
}

/// The one implementation of [`Field`]: where the field is, how it merges and how it is stored.
pub(super) struct TypedField<S, U, T, I> {
    pub in_state: Lens<S, T>,
    pub in_update: Lens<U, Change<T, I>>,
    pub reducer: Reducer<T, I>,
    /// This is `None` for a field that is not stored.
    pub codec: Option<Codec<T>>,
}

impl<S, U, T, I> TypedField<S, U, T, I> {
    fn codec(&self) -> Result<&Codec<T>> {
        match &self.codec {
            Some(codec) => Ok(codec),
            None => Err(Error::new(ErrorKind::InvalidValue, "is marked `skip`")),
        }
    }

    fn input_codec(&self) -> Result<&InputCodec<I>> {
        match &self.reducer.codec {
            Some(codec) => Ok(codec),
            None => Err(Error::new(ErrorKind::InvalidValue, "has no reducer")),
        }
    }
}

impl<S: 'static, U, T: Clone + 'static, I: Clone + 'static> Field<S, U> for TypedField<S, U, T, I> {
    fn has_reducer(&self) -> bool {
        self.reducer.codec.is_some()
    }

    fn is_replaced_by(&self, update: &U) -> bool {
        let change = (self.in_update.get)(update);
        change.value.is_some()
    }

    fn apply(
        &self,
        state: &mut S,
        update: &mut U,
        mut recorder: Option<Recorder<'_>>,
    ) -> Result<()> {
        let change = (self.in_update.get_mut)(update);
        if change.is_empty() {
            return Ok(());
        }
        let field = (self.in_state.get_mut)(state);
        if let Some(value) = change.value.take() {
            *field = value;
            if let Some(recorder) = &mut recorder {
                (recorder.record)(Action::Adopt {
                    task: recorder.task,
                });
            }
        }
        let inputs = std::mem::take(&mut change.inputs);
        for (position, input) in (0..).zip(inputs) {
            let effect = (self.reducer.reduce)(field, input).map_err(Error::from_user)?;
            let Some(recorder) = &mut recorder else {
                continue;
            };
            let source = Source {
                task: recorder.task,
                input: position,
            };
            match effect {
                Effect::Computed => *recorder.store_result = true,
                Effect::Appended => (recorder.record)(Action::Append(source)),
                Effect::Merged => (recorder.record)(Action::Merge(source)),
                Effect::Upserted(positions) => (recorder.record)(Action::Upsert(source, positions)),
                Effect::Removed(positions) => (recorder.record)(Action::Remove(positions)),
            }
        }
        Ok(())
    }

    fn apply_with_undo(
        &self,
        state: &mut S,
        update: &U,
        undo_stack: &mut Vec<Undo<S>>,
    ) -> Result<()> {
        let change = (self.in_update.get)(update);
        let field_of = self.in_state.get_mut;
        let field = field_of(state);
        if let Some(value) = &change.value {
            let old = std::mem::replace(field, value.clone());
            undo_stack.push(Box::new(move |state| *field_of(state) = old));
        }
        for input in &change.inputs {
            let undo = (self.reducer.prepare_undo)(field, input);
            undo_stack.push(Box::new(move |state| undo(field_of(state))));
            (self.reducer.reduce)(field, input.clone()).map_err(Error::from_user)?;
        }
        Ok(())
    }

    fn combine(&self, earlier: &mut U, later: &mut U) {
        let earlier = (self.in_update.get_mut)(earlier);
        let later = (self.in_update.get_mut)(later);
        earlier.combine(std::mem::take(later));
    }

    fn swap(&self, a: &mut S, b: &mut S) {
        let field_of = self.in_state.get_mut;
        std::mem::swap(field_of(a), field_of(b));
    }

    fn encode(&self, state: &S) -> Option<Result<Value>> {
        let codec = self.codec.as_ref()?;
        let field = (self.in_state.get)(state);
        Some((codec.encode)(field))
    }

    fn decode(&self, value: &Value, state: &mut S) -> Result<()> {
        let decoded = (self.codec()?.decode)(value)?;
        let field = (self.in_state.get_mut)(state);
        *field = decoded;
        Ok(())
    }

    fn check(&self, value: &Value) -> Result<()> {
        (self.codec()?.decode)(value).map(drop)
    }

    fn has_change_to_store(&self, update: &U) -> bool {
        self.codec.is_some() && !(self.in_update.get)(update).is_empty()
    }

    fn encode_change(&self, update: &U, write: &mut Write) -> Result<()> {
        let change = (self.in_update.get)(update);
        write.inputs.clear();
        for input in &change.inputs {
            let encoded = (self.input_codec()?.encode)(input)?;
            write.inputs.push(encoded);
        }
        let codec = self.codec()?;
        write.set = match &change.value {
            Some(value) => Some((codec.encode)(value)?),
            None => None,
        };
        Ok(())
    }

    fn decode_change(&self, write: &Write, update: &mut U) -> Result<()> {
        let change = (self.in_update.get_mut)(update);
        if let Some(value) = &write.set {
            change.set((self.codec()?.decode)(value)?);
        }
        for input in &write.inputs {
            change.push((self.input_codec()?.decode)(input)?);
        }
        Ok(())
    }

    fn change_from_json(&self, json: Json, update: &mut U) -> Result<()> {
        let change = (self.in_update.get_mut)(update);
        let Some(input_codec) = &self.reducer.codec else {
            // A field without a reducer has no operators: any JSON is its new value.
            change.set((self.codec()?.from_json)(json)?);
            return Ok(());
        };
        let operation = match Operation::parse(json) {
            Operation::Input(input) => match input_codec.rewrite_json {
                Some(rewrite) => Operation::parse(rewrite(input)),
                None => Operation::Input(input),
            },
            operation => operation,
        };
        match operation {
            Operation::Set(value) => change.set((self.codec()?.from_json)(value)?),
            Operation::Remove(ids) => change.push((input_codec.removal_from_json)(ids)?),
            Operation::Input(input) => change.push((input_codec.from_json)(input)?),
            Operation::Each(operations) => {
                for json in from_json::<Vec<Json>>(operations)? {
                    self.change_from_json(json, update)?;
                }
            }
        }
        Ok(())
    }
}
