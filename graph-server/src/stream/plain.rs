//! Joins the parts of an update that a subgraph has made in several steps.

use serde_json::{Value as Json, json};

/// Replaces each field's `{"$each": parts}` with one value.
pub(crate) fn plain_update(mut update: Json) -> Json {
    let Some(fields) = update.as_object_mut() else {
        return update;
    };
    for change in fields.values_mut() {
        if let Some(parts) = take_operand(change, "$each") {
            *change = join(parts);
        }
    }
    update
}

fn take_operand(json: &mut Json, operator: &str) -> Option<Json> {
    json.as_object_mut()
        .filter(|object| object.len() == 1)?
        .remove(operator)
}

/// Lists are joined and objects merged. Only the field's reducer could combine other parts, so they
/// are given as a list.
fn join(mut parts: Json) -> Json {
    if let Some(literal) = take_operand(&mut parts, "$literal") {
        return literal;
    }
    let Json::Array(parts) = parts else {
        return parts;
    };
    let parts: Vec<Json> = parts.into_iter().map(plain_part).collect();
    if parts.iter().all(Json::is_object) {
        let fields = parts.into_iter().filter_map(|part| match part {
            Json::Object(fields) => Some(fields),
            _ => None,
        });
        return Json::Object(fields.flatten().collect());
    }
    let items = parts.into_iter().flat_map(|part| match part {
        Json::Array(items) => items,
        other => vec![other],
    });
    items.collect()
}

fn plain_part(mut part: Json) -> Json {
    if let Some(value) = take_operand(&mut part, "$set") {
        value
    } else if let Some(Json::Array(ids)) = take_operand(&mut part, "$remove") {
        ids.iter()
            .map(|id| json!({ "type": "remove", "id": id }))
            .collect()
    } else if let Some(literal) = take_operand(&mut part, "$each") {
        join(literal)
    } else {
        part
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_become_one_value() {
        for (parts, expected) in [
            (json!([["a"], ["b", "c"]]), json!(["a", "b", "c"])),
            (json!([{ "$set": ["a"] }, ["b"]]), json!(["a", "b"])),
            (
                json!([["a"], { "$remove": [7] }]),
                json!(["a", { "type": "remove", "id": 7 }]),
            ),
            (
                json!([{ "a": 1 }, { "a": 2, "b": 3 }]),
                json!({ "a": 2, "b": 3 }),
            ),
            (json!([1, 2]), json!([1, 2])),
            (json!({ "$literal": { "$set": 1 } }), json!({ "$set": 1 })),
        ] {
            let update = json!({ "field": { "$each": parts }, "other": 1 });
            assert_eq!(
                plain_update(update),
                json!({ "field": expected, "other": 1 })
            );
        }
    }
}
