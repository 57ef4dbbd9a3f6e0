//! JSON Schemas from the types that files are read into, as lenient as the reader in `typed` is.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value as Json, json};

/// Draft 7, which every editor reads.
pub fn of<T: JsonSchema>(title: &str) -> Schema {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings
        .with_transform(RecursiveTransform(loosen))
        .into_generator()
        .into_root_schema_for::<T>();
    schema.insert("title".to_owned(), title.into());
    schema
}

/// Adds a key's other spelling, which schemars does not take from `#[serde(alias)]`.
pub fn add_alias(schema: &mut Schema, alias: &str, key: &str) {
    if let Some(Json::Object(properties)) = schema.get_mut("properties")
        && let Some(mut property) = properties.get(key).cloned()
    {
        property["description"] = format!("Another spelling of `{key}`.").into();
        properties.insert(alias.to_owned(), property);
    }
}

/// For a map that `Document::refuse_lost_values` is asked about.
pub fn forbid_nulls(schema: &mut Schema) {
    let Some(Json::Object(properties)) = schema.get_mut("properties") else {
        return;
    };
    for property in properties.values_mut() {
        property["not"] = json!({"type": "null"});
    }
}

fn loosen(schema: &mut Schema) {
    let mut kinds = match schema.get("type") {
        Some(Json::Array(kinds)) => kinds.clone(),
        kind => Vec::from_iter(kind.cloned()),
    };
    let is_named = schema.get("enum").is_some() || schema.get("const").is_some();
    let (others, spelling): (&[&str], _) = match kinds.first().and_then(Json::as_str) {
        Some("string") if !is_named => (&["number", "boolean"], None),
        Some("integer") => (&["string"], Some(r"^[0-9][0-9_]*$")),
        // YAML 1.1 takes `1e-3` for text.
        Some("number") => (&["string"], Some(r"^[-+]?[0-9._]+([eE][-+]?[0-9]+)?$")),
        Some("boolean") => (&["string"], Some("^(true|false|yes|no|on|off)$")),
        Some("array" | "object") if schema.get("required").is_none() => (&["null"], None),
        _ => (&[], None),
    };
    let added: Vec<_> = others
        .iter()
        .map(|kind| json!(kind))
        .filter(|kind| !kinds.contains(kind))
        .collect();
    if !added.is_empty() {
        kinds.extend(added);
        schema.insert("type".to_owned(), kinds.into());
    }
    if let Some(pattern) = spelling {
        schema.insert("pattern".to_owned(), pattern.into());
    }
    if schema.get("additionalProperties") == Some(&Json::Bool(false))
        && schema.get("patternProperties").is_none()
    {
        schema.insert("patternProperties".to_owned(), json!({r"^(x-|\.)": {}}));
    }
    // Rust's names for its numbers mean nothing to an editor.
    schema.remove("format");
    // An editor would fill these in as if they were values.
    if schema
        .get("default")
        .is_some_and(|default| !default.is_number() && !default.is_string())
    {
        schema.remove("default");
    }
}
