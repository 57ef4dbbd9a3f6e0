//! Reads the expected calls from an answer, in the shapes that people write them.

use super::calls::parse_arguments;
use crate::scorers::json::tree::{Fields, Json};
use serde_json::Value;

const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "input"];
/// What a call that was copied from a server's reply holds besides.
const IGNORED_KEYS: [&str; 3] = ["id", "index", "type"];
const SHAPES: &str = r#"write a call as {"name": NAME, "arguments": {...}}, or no call as "none""#;

pub struct KeyCall {
    pub name: String,
    /// `None` accepts any arguments.
    pub arguments: Option<Fields>,
}

pub fn read(answer: &Value) -> Result<Vec<KeyCall>, String> {
    let key = match answer {
        Value::String(text) if text.trim().starts_with(['{', '[', '"']) => Json::parse(text),
        value => Json::from_value(value),
    };
    match key.map_err(|error| format!("the answer is not valid JSON: {error}"))? {
        Json::Text(text) if text.trim().eq_ignore_ascii_case("none") => Ok(Vec::new()),
        Json::List(calls) => calls.iter().map(read_call).collect(),
        call => Ok(vec![read_call(&call)?]),
    }
}

fn read_call(call: &Json) -> Result<KeyCall, String> {
    let fields = match call {
        Json::Text(name) if !name.trim().is_empty() => return key_call(name, None),
        Json::Object(fields) => fields,
        other => return Err(format!("the answer holds {}: {SHAPES}", other.describe())),
    };

    if let Some(function) = call.get("function")
        && function.get("name").is_some()
    {
        return read_call(function);
    }
    if let Some(Json::Text(name)) = call.get("name") {
        // A misspelt "arguments" would otherwise accept any arguments.
        for key in fields.keys().map(String::as_str) {
            if key != "name" && !ARGUMENT_KEYS.contains(&key) && !IGNORED_KEYS.contains(&key) {
                return Err(format!("the answer's call has the key `{key}`: {SHAPES}"));
            }
        }
        return key_call(name, ARGUMENT_KEYS.iter().find_map(|key| call.get(key)));
    }
    match fields.first_key_value() {
        Some((name, arguments)) if fields.len() == 1 => key_call(name, Some(arguments)),
        _ => Err(format!("the answer names no tool: {SHAPES}")),
    }
}

fn key_call(name: &str, arguments: Option<&Json>) -> Result<KeyCall, String> {
    let arguments = match arguments {
        None => None,
        Some(Json::Object(fields)) => Some(fields.clone()),
        Some(Json::Text(text)) => {
            let parsed = parse_arguments(text);
            Some(parsed.map_err(|error| format!("in the answer's call of `{name}`, {error}"))?)
        }
        Some(other) => return Err(format!("`{name}` is given {}: {SHAPES}", other.describe())),
    };
    Ok(KeyCall {
        name: name.trim().to_owned(),
        arguments,
    })
}
