//! What the wires' rules are written with.

use std::collections::HashSet;

use serde_json::Value as Json;

/// The error is the provider's complaint.
pub(super) type Checked<T = ()> = Result<T, &'static str>;

pub(super) fn require(holds: bool, complaint: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(complaint) }
}

pub(super) fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether `word` is among the space-separated `words`.
pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

pub(super) fn has_only(object: &Json, fields: &str) -> bool {
    let mut keys = object.as_object().into_iter().flatten();
    keys.all(|(key, _)| is_among(key, fields))
}

/// Whether a name matches `[A-Za-z0-9_-]{1,64}`.
pub(super) fn is_name(name: &str) -> bool {
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    (1..=64).contains(&name.len()) && name.chars().all(is_legal)
}

pub(super) fn are_distinct_names(names: &[String]) -> bool {
    let mut seen = HashSet::new();
    names.iter().all(|name| is_name(name) && seen.insert(name))
}

/// Whether a tool choice is missing, or comes with tools and names only one of them.
pub(super) fn is_choice_among(choice: Option<&Json>, name: &Json, tools: &[String]) -> bool {
    choice.is_none() || tools.iter().any(|tool| name.is_null() || name == tool)
}

pub(super) fn is_object_text(value: &Json) -> bool {
    serde_json::from_str::<Json>(text(value)).is_ok_and(|value| value.is_object())
}

/// Whether `holds` is true of a schema and of all the schemas in it.
pub(super) fn everywhere(schema: &Json, holds: &dyn Fn(&Json) -> bool) -> bool {
    let mut inner: Vec<&Json> = schema.get("items").into_iter().collect();
    for key in ["properties", "$defs", "definitions"] {
        inner.extend(
            schema[key]
                .as_object()
                .into_iter()
                .flat_map(|map| map.values()),
        );
    }
    for key in ["anyOf", "oneOf", "allOf"] {
        inner.extend(list(&schema[key]));
    }
    holds(schema) && inner.into_iter().all(|inner| everywhere(inner, holds))
}

pub(super) fn is_closed(schema: &Json) -> bool {
    let is_object = schema["type"] == "object" || schema.get("properties").is_some();
    !is_object || schema["additionalProperties"] == false
}

pub(super) fn has_known_format(schema: &Json) -> bool {
    let formats = "date-time time date duration email hostname uri ipv4 ipv6 uuid";
    schema
        .get("format")
        .is_none_or(|format| is_among(text(format), formats))
}

/// Whether OpenAI takes a `json_schema` format.
pub(super) fn is_openai_format(format: &Json) -> bool {
    let is_strict = |schema: &Json| {
        let mut properties = schema["properties"].as_object().into_iter().flatten();
        let required = list(&schema["required"]);
        let banned = ["oneOf", "allOf", "default"];
        properties.all(|(name, _)| required.iter().any(|field| field == name))
            && banned.iter().all(|key| schema.get(key).is_none())
            && is_closed(schema)
            && has_known_format(schema)
    };
    let schema = &format["schema"];
    schema["type"] == "object" && (format["strict"] != true || everywhere(schema, &is_strict))
}

/// Whether a tool's schema is an object with no union at its top.
pub(super) fn is_plain_object(schema: &Json) -> bool {
    let unions = ["oneOf", "anyOf", "allOf"];
    schema["type"] == "object" && unions.iter().all(|key| schema.get(key).is_none())
}
