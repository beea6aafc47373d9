//! The operators in the JSON form of an update, such as `{"$set": value}`.
//!
//! An object is an operator only if its one key is an operator's name, and only where a field with
//! a reducer takes a change. An input that happens to look like one is written
//! `{"$each": {"$literal": input}}`. Any shorter escape is already a valid input of a `merge` field.

use serde_json::{Value as Json, json};

use crate::record::{Input, Write, Writes};

const SET: &str = "$set";
const REMOVE: &str = "$remove";
const EACH: &str = "$each";
const LITERAL: &str = "$literal";

/// What a piece of JSON asks of a field that has a reducer.
pub(super) enum Operation {
    /// Replace the field.
    Set(Json),
    /// Remove the items with these ids.
    Remove(Json),
    /// Carry out each operation in this list.
    Each(Json),
    /// Give this to the reducer.
    Input(Json),
}

impl Operation {
    pub(super) fn parse(mut json: Json) -> Self {
        if let Some(value) = take_operand(&mut json, SET) {
            Self::Set(value)
        } else if let Some(ids) = take_operand(&mut json, REMOVE) {
            Self::Remove(ids)
        } else if let Some(mut operand) = take_operand(&mut json, EACH) {
            match take_operand(&mut operand, LITERAL) {
                Some(input) => Self::Input(input),
                None => Self::Each(operand),
            }
        } else {
            Self::Input(json)
        }
    }
}

/// Takes the value out of `json` if that is an object whose only key is `operator`.
fn take_operand(json: &mut Json, operator: &str) -> Option<Json> {
    match json {
        Json::Object(object) if object.len() == 1 => object.remove(operator),
        _ => None,
    }
}

/// Converts a stored update to the JSON form that [`Update`](crate::Update) describes.
///
/// A write that only replaces its field needs `$set` if the field has a reducer. That is not stored,
/// so `has_reducer` tells it from the field's name.
pub(crate) fn writes_to_json(writes: &Writes, has_reducer: impl Fn(&str) -> bool) -> Json {
    let mut object = serde_json::Map::new();
    for write in writes {
        let change = match (&write.set, write.inputs.as_slice()) {
            (Some(value), []) if has_reducer(&write.field) => json!({ SET: value.to_json() }),
            (Some(value), []) => value.to_json(),
            (None, [input]) => input_to_json(input),
            _ => compound_write_to_json(write),
        };
        object.insert(write.field.to_string(), change);
    }
    Json::Object(object)
}

/// Converts a write of several parts to `{"$each": [parts]}`.
fn compound_write_to_json(write: &Write) -> Json {
    let mut parts = Vec::new();
    if let Some(value) = &write.set {
        parts.push(json!({ SET: value.to_json() }));
    }
    parts.extend(write.inputs.iter().map(input_to_json));
    json!({ EACH: parts })
}

fn input_to_json(input: &Input) -> Json {
    match input {
        Input::Apply(value) => escape(value.to_json()),
        Input::Remove(ids) => json!({ REMOVE: ids.to_json() }),
    }
}

/// Keeps an input from being read as an operator.
fn escape(input: Json) -> Json {
    let is_operator = |key: &String| [SET, REMOVE, EACH].contains(&key.as_str());
    match &input {
        Json::Object(object) if object.len() == 1 && object.keys().all(is_operator) => {
            json!({ EACH: { LITERAL: input } })
        }
        _ => input,
    }
}
