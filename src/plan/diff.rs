//! What differs between two designs, a line for each difference.

use super::Design;
use crate::base::text::shorten;
use serde_json::Value as Json;

pub fn between(old: &Design, new: &Design) -> Vec<String> {
    let mut old = old.clone();
    let mut new = new.clone();
    Design::align(&mut old, &mut new);

    let mut lines = Vec::new();
    let as_json = |design| serde_json::to_value(design).unwrap_or_default();
    compare("", &as_json(old), &as_json(new), &mut lines);
    lines
}

fn shown(value: &Json) -> String {
    match value.as_str() {
        Some(digest) if digest.starts_with("sha256:") => digest.chars().take(23).collect(),
        _ => shorten(&value.to_string(), 160),
    }
}

fn below(path: &str, step: &str) -> String {
    if path.is_empty() {
        step.to_owned()
    } else {
        format!("{path}.{step}")
    }
}

pub fn compare(path: &str, old: &Json, new: &Json, lines: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Json::Object(old_fields), Json::Object(new_fields)) => {
            let added = new_fields
                .keys()
                .filter(|name| !old_fields.contains_key(*name));
            for name in old_fields.keys().chain(added) {
                compare(&below(path, name), &old[name], &new[name], lines);
            }
        }
        (Json::Array(old), Json::Array(new))
            if old.len() == new.len() && old.iter().all(Json::is_object) =>
        {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&below(path, &index.to_string()), old, new, lines);
            }
        }
        (Json::Null, Json::Object(_)) => lines.push(format!("{path}: added")),
        (Json::Object(_), Json::Null) => lines.push(format!("{path}: removed")),
        _ => lines.push(format!("{path}: {} -> {}", shown(old), shown(new))),
    }
}
