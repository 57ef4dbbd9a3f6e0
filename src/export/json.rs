//! JSON that loses nothing, and cannot drive a terminal or break a line.

use crate::base::Result;
use serde_json::Value as Json;
use std::fmt::Write;

/// JSON allows these characters raw, and they occur only inside its strings.
fn escaped(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                let _ = write!(text, "\\u{:04x}", u32::from(c));
            }
            _ => text.push(c),
        }
    }
    text
}

pub fn compact(value: &Json) -> String {
    escaped(&value.to_string())
}

pub fn pretty(value: &Json) -> Result<String> {
    Ok(escaped(&serde_json::to_string_pretty(value)?) + "\n")
}

/// An object without its null fields, since these formats leave out what is unknown.
/// Deeper ones stay.
pub fn known(mut object: Json) -> Json {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
