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

pub fn compare(path: &str, old: &Json, new: &Json, lines: &mut Vec<String>) {
    let below = |step: &str| {
        if path.is_empty() {
            step.to_owned()
        } else {
            format!("{path}.{step}")
        }
    };
    match (old, new) {
        _ if old == new => {}
        (Json::Object(old_fields), Json::Object(new_fields)) => {
            let added = new_fields
                .keys()
                .filter(|name| !old_fields.contains_key(*name));
            old_fields
                .keys()
                .chain(added)
                .for_each(|name| compare(&below(name), &old[name], &new[name], lines));
        }
        (Json::Array(old), Json::Array(new))
            if old.len() == new.len() && old.iter().all(Json::is_object) =>
        {
            old.iter()
                .zip(new)
                .enumerate()
                .for_each(|(index, (old, new))| {
                    compare(&below(&index.to_string()), old, new, lines)
                });
        }
        (Json::Null, Json::Object(_)) => lines.push(format!("{path}: added")),
        (Json::Object(_), Json::Null) => lines.push(format!("{path}: removed")),
        _ => lines.push(format!("{path}: {} -> {}", shown(old), shown(new))),
    }
}
