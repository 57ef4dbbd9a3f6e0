//! The schema of `matrix:`, made from that of the keys that it varies.

use crate::project::matrix::{FIXED, KEY, NESTING, WHOLE_ARMS};
use schemars::Schema;
use serde_json::{Map, Value as Json, json};

fn keys_of(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// A null removes its key from the arm.
fn value_at(pointer: &str) -> Json {
    json!({"anyOf": [{"$ref": pointer}, {"type": "null"}]})
}

/// A list of values, or a map from the arms' names to them.
fn axis(value: &Json, description: &Json) -> Json {
    json!({
        "description": description,
        "type": ["array", "object"],
        "items": value,
        "additionalProperties": value,
    })
}

pub fn added_to(mut pipeline: Schema) -> Schema {
    let root = pipeline.as_value().clone();
    let (mut axes, mut arm, mut varied) = (Map::new(), Map::new(), Vec::new());
    for (key, schema) in keys_of(&root).filter(|(key, _)| !FIXED.contains(&key.as_str())) {
        let pointer = format!("#/properties/{key}");
        let inner_axis = |(inner, its): (&String, &Json)| {
            (
                inner.clone(),
                axis(
                    &value_at(&format!("{pointer}/properties/{inner}")),
                    &its["description"],
                ),
            )
        };
        let inner: Map<_, _> = keys_of(schema).map(inner_axis).collect();
        axes.extend(
            inner
                .iter()
                .map(|(name, axis)| (format!("{key}.{name}"), axis.clone())),
        );
        // Below these, steps are names of the user's, or too deep to be worth listing.
        varied.push(if inner.is_empty() {
            format!(r"{key}\.")
        } else {
            format!(r"{key}\.[^.]+\.")
        });
        let whole = axis(&value_at(&pointer), &schema["description"]);
        let nested = json!({"type": "object", "properties": inner, "additionalProperties": false});
        let either = json!({"description": schema["description"], "anyOf": [whole, nested]});
        axes.insert(
            key.clone(),
            if NESTING.contains(&key.as_str()) {
                either
            } else {
                whole
            },
        );
        arm.insert(
            key.clone(),
            json!({"description": schema["description"], "allOf": [value_at(&pointer)]}),
        );
    }
    let arm = json!({
        "type": "object",
        "properties": arm,
        "additionalProperties": false,
        "patternProperties": root["patternProperties"],
    });
    axes.insert(
        WHOLE_ARMS.to_owned(),
        axis(
            &arm,
            &json!("Whole arms, each a map of the keys that it sets."),
        ),
    );
    let matrix = json!({
        "description": root["properties"][KEY]["description"],
        "type": "object",
        "properties": axes,
        "patternProperties": {format!("^({})", varied.join("|")): {"type": ["array", "object"]}},
        "additionalProperties": false,
    });
    if let Some(place) = pipeline.pointer_mut(&format!("/properties/{KEY}")) {
        *place = matrix;
    }
    // A sweep may leave the engine to its arms.
    let required = pipeline
        .pointer_mut("/properties/serve")
        .and_then(|serve| serve.as_object_mut()?.remove("required"));
    pipeline.insert("if".to_owned(), json!({"required": [KEY]}));
    pipeline.insert(
        "else".to_owned(),
        json!({"properties": {"serve": {"required": required}}}),
    );
    pipeline
}
