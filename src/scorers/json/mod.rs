//! The `json` scorer: the reply's JSON equals the answer, apart from key order and number format.

mod choose;
mod scan;
#[cfg(test)]
mod tests;
pub mod tree;

use super::mark::Mark;
use serde_json::Value;
use tree::Json;

pub fn check(answer: &Value) -> Result<(), String> {
    key(answer).map(drop)
}

pub fn score(reply: &str, answer: &Value) -> Mark {
    let key = match key(answer) {
        Ok(key) => key,
        Err(error) => return Mark::no_answer().because(error),
    };
    let answers = choose::answers(reply, &key);
    let Some(last) = answers.last() else {
        return Mark::no_answer();
    };

    let value = match &last.value {
        Ok(value) => value,
        Err(error) => return Mark::of(false, last.text).because(format!("invalid JSON: {error}")),
    };
    if let Some(other) = answers.iter().find(|other| other.value != last.value) {
        return Mark::of(false, format!("{} | {}", other.text, last.text))
            .because("the reply gives several different answers");
    }
    match value.difference(&key, "$") {
        Some(difference) => Mark::of(false, last.text).because(difference),
        None => Mark::of(true, last.text),
    }
}

fn key(answer: &Value) -> Result<Json, String> {
    let key = match answer {
        Value::String(text) => Json::parse(text),
        value => Json::from_value(value),
    };
    key.map_err(|error| format!("the answer is not valid JSON: {error}"))
}
