//! JSON Schemas in the forms that providers take.

use serde_json::{Map, Value as Json, json};

/// The field in which a value that is not an object is asked of OpenAI.
pub(super) const WRAPPER_FIELD: &str = "value";

const FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];
const COMMON_KEYWORDS: [&str; 10] = [
    "type",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
    "enum",
    "description",
    "title",
    "$defs",
];
const OPENAI_KEYWORDS: [&str; 8] = [
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
];

/// The subset of JSON Schema that a provider can enforce.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    OpenAi,
    Anthropic,
}

/// Rewrites a schema with the keywords that most providers know: `anyOf` for `oneOf`, `enum` for
/// `const` and `$defs` for `definitions`.
pub(super) fn plain(schema: &Json) -> Json {
    let mut schema = schema.clone();
    make_plain(&mut schema);
    schema
}

fn make_plain(schema: &mut Json) {
    let Some(object) = schema.as_object_mut() else {
        return;
    };
    object.remove("$schema");
    for (old, new) in [("oneOf", "anyOf"), ("definitions", "$defs")] {
        if !object.contains_key(new)
            && let Some(value) = object.remove(old)
        {
            object.insert(new.into(), value);
        }
    }
    if let Some(value) = object.remove("const") {
        object.insert("enum".into(), json!([value]));
    }
    if let Some(Json::String(reference)) = object.get_mut("$ref") {
        *reference = reference.replacen("#/definitions/", "#/$defs/", 1);
    }
    children(object).into_iter().for_each(make_plain);
}

fn children(object: &mut Map<String, Json>) -> Vec<&mut Json> {
    let mut children = Vec::new();
    for (keyword, value) in object {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Json::Object(schemas)) => {
                children.extend(schemas.values_mut())
            }
            ("anyOf" | "oneOf" | "allOf" | "items", Json::Array(schemas)) => {
                children.extend(schemas)
            }
            ("items" | "additionalProperties", schema @ Json::Object(_)) => children.push(schema),
            _ => {}
        }
    }
    children
}

/// A tool's arguments as one object. No provider takes a union at the top, so its variants' fields
/// are merged, and the union is told in the description.
pub(super) fn parameters(schema: &Json) -> Json {
    let mut object = match plain(schema) {
        Json::Object(object) => object,
        _ => Map::new(),
    };
    let mut properties = match object.remove("properties") {
        Some(Json::Object(properties)) => properties,
        _ => Map::new(),
    };
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let Some(variants) = object.remove(keyword) else {
            continue;
        };
        let fields = variants.as_array().into_iter().flatten();
        for (name, field) in fields
            .filter_map(|variant| variant["properties"].as_object())
            .flatten()
        {
            let known = properties.entry(name).or_insert_with(|| field.clone());
            if known != field {
                *known = json!({ "anyOf": [known.take(), field] });
            }
        }
        describe(&mut object, &json!({ keyword: variants }));
    }
    object.insert("type".into(), "object".into());
    object.insert("properties".into(), properties.into());
    object.into()
}

/// Puts a schema in an object, if it is not one. OpenAI takes nothing else at the top.
pub(super) fn wrapped(schema: &Json) -> Option<Json> {
    let mut inner = plain(schema);
    if inner["type"] == "object" && inner.get("anyOf").is_none() {
        return None;
    }
    let mut definitions = inner
        .as_object_mut()
        .and_then(|inner| inner.remove("$defs"));
    if refers_to_root(&inner) || definitions.as_ref().is_some_and(refers_to_root) {
        definitions
            .get_or_insert(json!({}))
            .as_object_mut()?
            .insert("root".into(), inner);
        inner = json!({ "$ref": "#" });
    }
    let mut wrapper = json!({
        "type": "object", "properties": { WRAPPER_FIELD: inner }, "required": [WRAPPER_FIELD],
    });
    if let Some(definitions) = definitions {
        wrapper["$defs"] = definitions;
    }
    repoint_root(&mut wrapper);
    Some(wrapper)
}

fn refers_to_root(schema: &Json) -> bool {
    schema.to_string().contains(r##""$ref":"#""##)
}

fn repoint_root(schema: &mut Json) {
    if schema["$ref"] == "#" {
        schema["$ref"] = "#/$defs/root".into();
    }
    if let Some(object) = schema.as_object_mut() {
        children(object).into_iter().for_each(repoint_root);
    }
}

/// The schema in a form that the provider enforces. A limit that the dialect lacks moves to the
/// description. There is no such form of a map, a tuple or a value of any type.
pub(super) fn strict(schema: &Json, dialect: Dialect) -> Option<Json> {
    let mut schema = plain(schema);
    let may_recurse = refers_to_root(&schema) || schema["$defs"].to_string().contains(r#""$ref":"#);
    if dialect == Dialect::Anthropic && may_recurse {
        return None;
    }
    make_strict(&mut schema, dialect)?;
    Some(schema)
}

fn make_strict(schema: &mut Json, dialect: Dialect) -> Option<()> {
    // Draft 7 wraps a reference in `allOf` to give it a description.
    if let Some([only]) = schema["allOf"].as_array().map(Vec::as_slice)
        && only.get("$ref").is_some()
    {
        *schema = only.clone();
    }
    let is_object = match &schema["type"] {
        Json::Array(types) => types.contains(&json!("object")),
        name => name == "object",
    };
    let is_tuple = schema["items"].is_array();
    let object = schema.as_object_mut()?;
    let has = |keyword: &str| object.contains_key(keyword);
    if has("$ref") {
        object.retain(|keyword, _| keyword == "$ref" || keyword == "$defs");
    } else {
        let is_typed = has("type") || has("anyOf") || has("enum");
        let is_mixed = has("allOf") || has("oneOf") || (is_object && has("anyOf"));
        if !is_typed || is_mixed || is_tuple {
            return None;
        }
        if is_object {
            close(object, dialect)?;
        }
        move_limits_to_description(object, dialect);
    }
    children(object)
        .into_iter()
        .try_for_each(|child| make_strict(child, dialect))
}

fn close(object: &mut Map<String, Json>, dialect: Dialect) -> Option<()> {
    let names: Vec<String> = object
        .get("properties")?
        .as_object()?
        .keys()
        .cloned()
        .collect();
    let others = object.insert("additionalProperties".into(), false.into());
    if others.is_some_and(|others| others != false) {
        return None;
    }
    if dialect == Dialect::OpenAi {
        object.insert("required".into(), names.into());
    }
    Some(())
}

fn move_limits_to_description(object: &mut Map<String, Json>, dialect: Dialect) {
    let mut limits = Map::new();
    object.retain(|keyword, value| {
        let is_known = COMMON_KEYWORDS.contains(&keyword.as_str())
            || (dialect == Dialect::OpenAi && OPENAI_KEYWORDS.contains(&keyword.as_str()))
            || (keyword == "format" && FORMATS.iter().any(|format| value == format));
        if !is_known {
            limits.insert(keyword.clone(), value.take());
        }
        is_known
    });
    if !limits.is_empty() {
        describe(object, &limits.into());
    }
}

fn describe(object: &mut Map<String, Json>, keywords: &Json) {
    let description = match object.get("description").and_then(Json::as_str) {
        Some(description) => format!("{description} {keywords}"),
        None => keywords.to_string(),
    };
    object.insert("description".into(), description.into());
}
