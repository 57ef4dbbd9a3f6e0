//! Turns what a server answers into facts that are short, private and the same at every start.

use crate::base::privacy::mask_model_name;
use crate::engine::Digest;
use crate::serve::facts::{FOLDER, ServerFacts};
use serde_json::{Map, Value as Json};

/// A longer text is kept as its digest.
const MAX_CHARS: usize = 100;

/// Leaves out a fact that has no value.
pub fn add(facts: &mut ServerFacts, name: &str, value: &Json) {
    if !value.is_null() && *value != "" {
        facts.insert(name.to_owned(), value.clone());
    }
}

/// Null for anything but text.
pub fn digest_of(text: &Json) -> Json {
    text.as_str()
        .map(|text| Digest::of(text).to_string())
        .into()
}

pub fn tokens_in(context: &Json) -> Option<u64> {
    context.as_u64().filter(|tokens| *tokens > 0)
}

/// The weights' file by its name, and their folder by its digest alone.
pub fn add_path(facts: &mut ServerFacts, path: &Json) {
    let Some(path) = path.as_str() else {
        return;
    };
    let (folder, last) = path.rsplit_once(['/', '\\']).unwrap_or(("", path));
    let file = if last.ends_with(".gguf") { last } else { path };
    add(facts, "file", &mask_model_name(file).into());
    add(facts, FOLDER, &digest_of(&folder.into()));
}

/// Servers hold 0.8 in 32 bits, and tell 0.800000011920929.
fn as_typed(number: f64) -> Json {
    serde_json::from_str(&(number as f32).to_string()).unwrap_or_default()
}

fn setting(value: &Json) -> Json {
    match value {
        Json::Number(number) if number.is_f64() => number.as_f64().map(as_typed).into(),
        Json::String(text) if text.len() > MAX_CHARS || text.contains('\n') => digest_of(value),
        Json::String(text) => mask_model_name(text).into(),
        Json::Array(_) | Json::Object(_) => {
            let text = value.to_string();
            // It may hold paths.
            if text.contains(['/', '\\']) {
                return digest_of(&text.into());
            }
            setting(&text.into())
        }
        _ => value.clone(),
    }
}

/// The wanted fields of an object, as one fact. So a setting that appears later is a change.
pub fn settings(object: &Json, is_wanted: impl Fn(&str) -> bool) -> Json {
    let Some(fields) = object.as_object() else {
        return Json::Null;
    };
    let mut wanted = Map::new();
    for (name, value) in fields {
        if is_wanted(name) && !value.is_null() {
            wanted.insert(name.clone(), setting(value));
        }
    }
    wanted.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn settings_read_as_they_were_typed_and_name_no_folder() {
        let told = json!({
            "temperature": 0.800000011920929,
            "top_p": 1.0,
            "template": "/srv/secret/tools.jinja",
            "lora": [{"path": "/srv/secret/a.gguf"}],
            "unset": null,
            "seed": 7,
        });
        let mut kept = settings(&told, |name| name != "seed");
        assert!(kept["lora"].take().as_str().unwrap().starts_with("sha256:"));
        assert_eq!(
            kept,
            json!({"temperature": 0.8, "top_p": 1, "template": "tools.jinja", "lora": null})
        );
    }
}
