//! The scorer of the Berkeley Function Calling Leaderboard's single-turn Python parts.

mod argument;
mod schema;
#[cfg(test)]
mod tests;

pub use schema::tools;

use super::json::tree::{Fields, Json};
use super::mark::Mark;
use super::tool_call::Call;
use super::tool_call::calls::{self, Expected};
use crate::base::text::shorten;
use serde_json::Value;

/// `answer` is `{"functions": [...], "calls": [...]}`: a row's functions and its ground truth.
/// With no calls, the reply must make none.
pub fn check(answer: &Value) -> Result<(), String> {
    expected_calls(answer).map(drop)
}

pub fn score(calls: &[Call], text: &str, answer: &Value) -> Mark {
    match expected_calls(answer) {
        Ok(expected) => calls::judge(calls, text, &expected),
        Err(error) => Mark::no_answer().because(error),
    }
}

struct ExpectedCall<'a> {
    name: &'a str,
    parameters: &'a Value,
    /// A list of the allowed values for each argument.
    allowed: Fields,
}

impl Expected for ExpectedCall<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn is_named(&self, name: &str) -> bool {
        name == self.name || name == schema::tool_name(self.name)
    }

    fn fault(&self, arguments: &Fields) -> Option<String> {
        let required = self.parameters["required"].as_array().into_iter().flatten();
        let mut needed: Vec<_> = required.filter_map(Value::as_str).collect();
        for (name, allowed) in &self.allowed {
            if !argument::items(allowed).iter().any(argument::is_omission) {
                needed.push(name);
            }
        }
        if let Some(name) = needed.iter().find(|name| !arguments.contains_key(**name)) {
            return Some(format!("`{name}` is missing"));
        }

        for (name, value) in arguments {
            let schema = self.parameters["properties"].get(name);
            let (Some(schema), Some(allowed)) = (schema, self.allowed.get(name)) else {
                return Some(format!("`{}` is not expected", shorten(name, 60)));
            };
            if let Some(fault) = argument::fault(value, argument::items(allowed), schema) {
                return Some(format!("`{name}` ({}) {fault}", value.describe()));
            }
        }
        None
    }
}

fn expected_calls(answer: &Value) -> Result<Vec<ExpectedCall<'_>>, String> {
    let functions = answer["functions"].as_array();
    let functions = functions.ok_or("the answer has no list of `functions`")?;
    let calls = answer["calls"].as_array();
    let calls = calls.ok_or("the answer has no list of `calls`")?;
    calls
        .iter()
        .map(|call| expected_call(call, functions))
        .collect()
}

fn expected_call<'a>(call: &Value, functions: &'a [Value]) -> Result<ExpectedCall<'a>, String> {
    let entries: Vec<_> = call.as_object().into_iter().flatten().collect();
    let [(name, allowed)] = entries[..] else {
        return Err("a call of the ground truth must be {NAME: {ARGUMENT: [VALUES]}}".to_owned());
    };
    let Json::Object(allowed) = Json::parse(&allowed.to_string())? else {
        return Err(format!(
            "the ground truth's arguments of `{name}` are not an object"
        ));
    };
    if !allowed
        .values()
        .all(|values| matches!(values, Json::List(_)))
    {
        return Err(format!(
            "each argument of `{name}` needs a list of allowed values"
        ));
    }

    // Where one function is offered, the authors do not read the ground truth's name for it.
    let function = match functions {
        [only] => Some(only),
        _ => functions.iter().find(|function| function["name"] == *name),
    };
    let function =
        function.ok_or_else(|| format!("the ground truth calls `{name}`, which is not offered"))?;
    Ok(ExpectedCall {
        name: function["name"].as_str().ok_or("a function has no name")?,
        parameters: &function["parameters"],
        allowed,
    })
}
