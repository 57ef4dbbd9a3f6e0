//! A server's list of models, and the names by which one model may go.

use crate::base::text::suggest;
use crate::base::{Error, Result};
use serde_json::Value as Json;

/// Empty for anything but a list.
pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn listed_names(models: &Json) -> Vec<&str> {
    let entries = items(&models["data"]).iter();
    entries.filter_map(|entry| entry["id"].as_str()).collect()
}

pub fn entry_named<'a>(models: &'a Json, name: &str) -> Option<&'a Json> {
    items(&models["data"]).iter().find(|entry| {
        let is_alias = items(&entry["aliases"]).iter().any(|alias| alias == name);
        is_alias || entry["id"] == name || entry["id"] == format!("{name}:latest")
    })
}

/// For a pipeline that names no model.
pub fn only_entry<'a>(models: &'a Json, base: &str) -> Result<&'a Json> {
    let entries = items(&models["data"]);
    if let [only] = entries {
        return Ok(only);
    }

    let error = Error::failed(format!("{base} lists {} models", entries.len()));
    if entries.is_empty() {
        return Err(error.hint("give the model's name as `model.name`"));
    }
    let names = listed_names(models).join(", ");
    Err(error.hint(format!("choose one with `model.name`: {names}")))
}

pub fn not_listed(base: &str, name: &str, listed: &[String]) -> Error {
    Error::failed(format!("{base} does not list the model `{name}`"))
        .hint(suggest(name, listed.iter().map(String::as_str)))
}

/// Ollama adds `:latest` to a name, `transformers serve` adds `@main`, and hosted APIs add a date.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let one = plain_name(one);
    let other = plain_name(other);
    let ending = one.strip_prefix(&other).or(other.strip_prefix(&one));
    one == other || ending.is_some_and(is_date_ending)
}

fn plain_name(name: &str) -> String {
    name.trim_end_matches(":latest")
        .trim_end_matches("@main")
        .to_lowercase()
}

/// Such as `-2024-08-06` or `-20240806`.
fn is_date_ending(ending: &str) -> bool {
    ending.starts_with("-20")
        && ending.replace('-', "").len() == 8
        && ending.chars().all(|c| c == '-' || c.is_ascii_digit())
}
