//! One field of a state, with its types erased.

use serde_json::Value as Json;

use super::reducer::{Effect, InputCodec, Reducer, from_json};
use super::{Change, State};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Action, Source, Write};
use crate::value::{Data, Value};

/// Finds a `T` inside an `S`.
pub struct Lens<S, T> {
    get: fn(&S) -> &T,
    get_mut: fn(&mut S) -> &mut T,
}

debug_by_name!(Lens<S, T>, [S, T]);

impl<S, T> Lens<S, T> {
    /// Both functions must lead to the same place.
    pub fn new(get: fn(&S) -> &T, get_mut: fn(&mut S) -> &mut T) -> Self {
        Self { get, get_mut }
    }
}

/// Takes back one change to the state.
pub(crate) type Undo<S> = Box<dyn FnOnce(&mut S)>;

/// Where a field reports what it did to the state.
pub(super) struct Report<'a> {
    pub task: u32,
    pub action: &'a mut dyn FnMut(Action),
    /// Set when only the field's final value can tell.
    pub computed: &'a mut bool,
}

pub(super) trait Field<S: State>: Send + Sync {
    fn replaces(&self, update: &S::Update) -> bool;
    fn apply(
        &self,
        state: &mut S,
        update: &mut S::Update,
        report: Option<Report<'_>>,
    ) -> Result<()>;
    /// Applies a copy of the change, and adds the way back to `undo`.
    fn try_out(&self, state: &mut S, update: &S::Update, undo: &mut Vec<Undo<S>>) -> Result<()>;
    fn combine(&self, earlier: &mut S::Update, later: &mut S::Update);
    fn swap(&self, a: &mut S, b: &mut S);

    // A field that is not stored encodes as `None`.
    fn encode(&self, state: &S) -> Option<Result<Value>>;
    fn decode(&self, value: &Value, state: &mut S) -> Result<()>;
    fn stores_change(&self, update: &S::Update) -> bool;
    /// Fills in all of `write` but the name.
    fn encode_change(&self, update: &S::Update, write: &mut Write) -> Result<()>;
    fn decode_change(&self, write: &Write, update: &mut S::Update) -> Result<()>;
    fn change_from_json(&self, json: Json, update: &mut S::Update) -> Result<()>;
    fn has_reducer(&self) -> bool;
}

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

pub(super) struct TypedField<S: State, T, I> {
    pub in_state: Lens<S, T>,
    pub in_update: Lens<S::Update, Change<T, I>>,
    pub reducer: Reducer<T, I>,
    pub codec: Option<Codec<T>>,
}

impl<S: State, T, I> TypedField<S, T, I> {
    fn codec(&self) -> Result<&Codec<T>> {
        self.codec
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::InvalidValue, "is marked `skip`"))
    }

    fn input_codec(&self) -> Result<&InputCodec<I>> {
        self.reducer
            .codec
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::InvalidValue, "has no reducer"))
    }
}

impl<S: State, T: Clone + 'static, I: Clone + 'static> Field<S> for TypedField<S, T, I> {
    fn replaces(&self, update: &S::Update) -> bool {
        (self.in_update.get)(update).value.is_some()
    }

    fn apply(
        &self,
        state: &mut S,
        update: &mut S::Update,
        mut report: Option<Report<'_>>,
    ) -> Result<()> {
        let change = (self.in_update.get_mut)(update);
        if change.is_empty() {
            return Ok(());
        }
        let field = (self.in_state.get_mut)(state);
        if let Some(value) = change.value.take() {
            *field = value;
            if let Some(report) = &mut report {
                (report.action)(Action::Adopt { task: report.task });
            }
        }
        for (input, given) in (0..).zip(std::mem::take(&mut change.inputs)) {
            let effect = (self.reducer.reduce)(field, given).map_err(Error::from_node)?;
            let Some(report) = &mut report else { continue };
            let source = Source {
                task: report.task,
                input,
            };
            match effect {
                Effect::Computed => *report.computed = true,
                Effect::Appended => (report.action)(Action::Append(source)),
                Effect::Merged => (report.action)(Action::Merge(source)),
                Effect::Upserted(positions) => (report.action)(Action::Upsert(source, positions)),
                Effect::Removed(positions) => (report.action)(Action::Remove(positions)),
            }
        }
        Ok(())
    }

    fn try_out(&self, state: &mut S, update: &S::Update, undo: &mut Vec<Undo<S>>) -> Result<()> {
        let (change, get_mut) = ((self.in_update.get)(update), self.in_state.get_mut);
        let field = get_mut(state);
        if let Some(value) = &change.value {
            let old = std::mem::replace(field, value.clone());
            undo.push(Box::new(move |state| *get_mut(state) = old));
        }
        for input in &change.inputs {
            let restore = (self.reducer.undo)(field, input);
            undo.push(Box::new(move |state| restore(get_mut(state))));
            (self.reducer.reduce)(field, input.clone()).map_err(Error::from_node)?;
        }
        Ok(())
    }

    fn combine(&self, earlier: &mut S::Update, later: &mut S::Update) {
        (self.in_update.get_mut)(earlier).then(std::mem::take((self.in_update.get_mut)(later)));
    }

    fn swap(&self, a: &mut S, b: &mut S) {
        std::mem::swap((self.in_state.get_mut)(a), (self.in_state.get_mut)(b));
    }

    fn encode(&self, state: &S) -> Option<Result<Value>> {
        Some((self.codec.as_ref()?.encode)((self.in_state.get)(state)))
    }

    fn decode(&self, value: &Value, state: &mut S) -> Result<()> {
        *(self.in_state.get_mut)(state) = (self.codec()?.decode)(value)?;
        Ok(())
    }

    fn stores_change(&self, update: &S::Update) -> bool {
        self.codec.is_some() && !(self.in_update.get)(update).is_empty()
    }

    fn encode_change(&self, update: &S::Update, write: &mut Write) -> Result<()> {
        let change = (self.in_update.get)(update);
        write.inputs.clear();
        for input in &change.inputs {
            write.inputs.push((self.input_codec()?.encode)(input)?);
        }
        write.set = change
            .value
            .as_ref()
            .map(self.codec()?.encode)
            .transpose()?;
        Ok(())
    }

    fn decode_change(&self, write: &Write, update: &mut S::Update) -> Result<()> {
        let change = (self.in_update.get_mut)(update);
        if let Some(value) = &write.set {
            change.set((self.codec()?.decode)(value)?);
        }
        for input in &write.inputs {
            change.push((self.input_codec()?.decode)(input)?);
        }
        Ok(())
    }

    fn change_from_json(&self, mut json: Json, update: &mut S::Update) -> Result<()> {
        let change = (self.in_update.get_mut)(update);
        let Some(inputs) = &self.reducer.codec else {
            change.set((self.codec()?.from_json)(json)?);
            return Ok(());
        };
        let mut directive = |name| {
            json.as_object_mut()
                .filter(|object| object.len() == 1)?
                .remove(name)
        };
        if let Some(value) = directive("$set") {
            change.set((self.codec()?.from_json)(value)?);
        } else if let Some(ids) = directive("$remove") {
            change.push((inputs.from_json)(ids, true)?);
        } else if let Some(changes) = directive("$each") {
            for json in from_json::<Vec<Json>>(changes)? {
                self.change_from_json(json, update)?;
            }
        } else {
            change.push((inputs.from_json)(json, false)?);
        }
        Ok(())
    }

    fn has_reducer(&self) -> bool {
        self.reducer.codec.is_some()
    }
}
