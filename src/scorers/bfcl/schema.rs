//! Turns BFCL's function descriptions into OpenAI tools, in the words that its authors send.

use serde_json::{Value, json};

const LANGUAGE_NOTE: &str = " Note that the provided function is in Python 3 syntax.";
const FLOAT_NOTE: &str = " This is a float type value.";

/// `functions` is a row's `function` list.
pub fn tools(functions: &Value) -> Result<Value, String> {
    let functions = functions.as_array().ok_or("`function` is not a list")?;

    let mut tools = Vec::new();
    for function in functions {
        let name = function["name"].as_str().ok_or("a function has no name")?;
        let mut parameters = function["parameters"].clone();
        if !parameters.is_object() {
            return Err(format!("the function `{name}` has no `parameters`"));
        }
        convert(&mut parameters);
        parameters["type"] = json!("object");

        tools.push(json!({
            "type": "function",
            "function": {
                "name": tool_name(name),
                "description": description_with(function, LANGUAGE_NOTE),
                "parameters": parameters,
            },
        }));
    }
    Ok(Value::Array(tools))
}

/// OpenAI's API allows no dot in a name.
pub fn tool_name(name: &str) -> String {
    name.replace('.', "_")
}

fn convert(schema: &mut Value) {
    if !schema.is_object() {
        return;
    }
    schema["type"] = json!(match schema["type"].as_str() {
        Some("dict" | "object") => "object",
        Some("array" | "tuple" | "list") => "array",
        Some("float" | "number") => "number",
        Some("boolean" | "bool") => "boolean",
        Some("integer") => "integer",
        _ => "string",
    });

    if let Some(items) = schema.get_mut("items") {
        convert(items);
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for property in properties.values_mut() {
            if property["type"] == "float" {
                property["format"] = json!("float");
                property["description"] = json!(description_with(property, FLOAT_NOTE));
            }
            convert(property);
        }
    }
}

fn description_with(described: &Value, note: &str) -> String {
    let description = described["description"].as_str().unwrap_or_default();
    format!("{description}{note}")
}
