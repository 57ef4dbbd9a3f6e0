//! The `tool_call` scorer: the reply makes the answer's calls, in any order, and no others.

pub mod calls;
mod key;
#[cfg(test)]
mod tests;

pub use calls::Call;

use super::json::tree::{Fields, Json};
use super::mark::Mark;
use crate::base::text::suggest;
use calls::Expected;
use serde_json::Value;

/// `tools` is the OpenAI array that the model is sent.
pub fn check(answer: &Value, tools: &Value) -> Result<(), String> {
    expected_calls(answer, tools).map(drop)
}

pub fn score(calls: &[Call], text: &str, answer: &Value, tools: &Value) -> Mark {
    match expected_calls(answer, tools) {
        Ok(expected) => calls::judge(calls, text, &expected),
        Err(error) => Mark::no_answer().because(error),
    }
}

struct ExpectedCall<'a> {
    name: String,
    /// `None` accepts any arguments.
    arguments: Option<Fields>,
    schema: &'a Value,
}

impl Expected for ExpectedCall<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn fault(&self, arguments: &Fields) -> Option<String> {
        let mut expected = Json::Object(self.arguments.clone()?);
        let mut given = Json::Object(arguments.clone());
        fill_defaults(&mut expected, self.schema);
        fill_defaults(&mut given, self.schema);
        given.difference(&expected, "$")
    }
}

fn expected_calls<'a>(answer: &Value, tools: &'a Value) -> Result<Vec<ExpectedCall<'a>>, String> {
    let offered = tools.as_array().into_iter().flatten();
    let offered: Vec<_> = offered.map(|tool| &tool["function"]).collect();

    let mut expected = Vec::new();
    for call in key::read(answer)? {
        let name = call.name;
        let Some(function) = offered.iter().find(|function| function["name"] == name) else {
            let names = offered.iter().filter_map(|tool| tool["name"].as_str());
            let hint = suggest(&name, names);
            return Err(format!(
                "the answer calls `{name}`, which is not among the tools: {hint}"
            ));
        };

        let schema = &function["parameters"];
        if let Some(arguments) = &call.arguments {
            check_arguments(&name, arguments, schema)?;
        }
        expected.push(ExpectedCall {
            name,
            arguments: call.arguments,
            schema,
        });
    }
    Ok(expected)
}

/// Refuses arguments that no call which follows the schema could equal.
fn check_arguments(tool: &str, arguments: &Fields, schema: &Value) -> Result<(), String> {
    if let Some(name) = required(schema).find(|name| !arguments.contains_key(*name)) {
        return Err(format!(
            "the answer's call of `{tool}` lacks `{name}`, which is required"
        ));
    }

    let Some(properties) = schema["properties"].as_object() else {
        return Ok(());
    };
    let takes_others = schema.get("additionalProperties");
    if properties.is_empty() || takes_others.is_some_and(|others| *others != false) {
        return Ok(());
    }
    if let Some(name) = arguments
        .keys()
        .find(|name| !properties.contains_key(*name))
    {
        let hint = suggest(name, properties.keys().map(String::as_str));
        return Err(format!("`{tool}` has no parameter `{name}`: {hint}"));
    }
    Ok(())
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    let names = schema["required"].as_array().into_iter().flatten();
    names.filter_map(Value::as_str)
}

/// Gives each optional field that is left out its default, so that leaving it out and giving the
/// default are the same call.
fn fill_defaults(value: &mut Json, schema: &Value) {
    match value {
        Json::List(items) => {
            for item in items {
                fill_defaults(item, &schema["items"]);
            }
        }
        Json::Object(fields) => {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                let is_optional = required(schema).all(|other| other != name);
                if is_optional
                    && let Some(Ok(default)) = property.get("default").map(Json::from_value)
                {
                    fields.entry(name.clone()).or_insert(default);
                }
                if let Some(field) = fields.get_mut(name) {
                    fill_defaults(field, property);
                }
            }
        }
        _ => {}
    }
}
