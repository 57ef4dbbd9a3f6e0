//! The YAML files that users write. Nothing outside this module names the parser.
//!
//! A file is read into a tree that keeps each scalar as it was typed, so `0.50` reaches a command
//! line as `0.50`, and then into typed settings, with errors that name the line.

mod graft;
mod lost;
mod scalar;
pub mod schema;
mod syntax;
mod tree;
mod typed;

use super::{Error, Result, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;

pub use graft::{Place, Shape};

#[derive(Clone)]
pub struct Document {
    name: String,
    text: String,
    root: tree::Node,
    /// The places that were given a value from elsewhere in the text, each with where.
    grafts: Vec<(Place, Place)>,
}

impl Document {
    pub fn read(path: &Path, shown_as: &str) -> Result<Self> {
        Self::from_text(text::read(path, shown_as)?, shown_as)
    }

    pub fn from_text(text: String, shown_as: &str) -> Result<Self> {
        match tree::parse(&text) {
            Ok(root) => Ok(Self {
                name: shown_as.to_owned(),
                text,
                root,
                grafts: Vec::new(),
            }),
            Err(fault) => {
                let mut error = located(shown_as, &text, fault.line, &fault.message);
                error.hint = fault.hint.map(str::to_owned);
                Err(error)
            }
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.root).map_err(|fault| {
            let path: Vec<_> = fault.path.iter().rev().map(String::as_str).collect();
            Error {
                hint: fault.hint,
                ..self.error_at(&path, fault.message)
            }
        })
    }

    /// An error about the value that `path` leads to. A list's items are named by their index.
    pub fn error_at(&self, path: &[&str], message: impl std::fmt::Display) -> Error {
        // A merged key is not where the path says, so fall back on the map that took it.
        let typed = self.origin(path);
        let line = (1..=typed.len())
            .rev()
            .find_map(|end| tree::line_of(&self.text, &typed[..end]));
        match path {
            [] => located(&self.name, &self.text, line, &message.to_string()),
            _ => located(
                &self.name,
                &self.text,
                line,
                &format!("{}: {message}", path.join(".")),
            ),
        }
    }
}

fn located(name: &str, text: &str, line: Option<usize>, message: &str) -> Error {
    match line.and_then(|number| Some((number, text.lines().nth(number.checked_sub(1)?)?))) {
        Some((number, line)) => {
            let line = text::shorten(line, 200);
            Error::bad_input(format!("{name}:{number}: {message}\n{number:>4} | {line}"))
        }
        None => Error::bad_input(format!("{name}: {message}")),
    }
}

pub fn to_string(value: &impl Serialize) -> Result<String> {
    // By way of JSON, so that enums are written as maps and not as tags.
    let json = serde_json::to_string(value)?;
    // serde_yaml indents after these, as YAML 1.1 has it, and the reader would keep the spaces.
    if json.contains(['\u{85}', '\u{2028}', '\u{2029}']) {
        return Ok(escaped(&json));
    }
    let ordered: serde_yaml::Value = serde_json::from_str(&json)?;
    serde_yaml::to_string(&ordered).map_err(Error::failed)
}

/// JSON with YAML's escapes for all but ASCII, which every version of YAML reads alike.
fn escaped(json: &str) -> String {
    let mut text = String::new();
    for c in json.chars() {
        match c {
            ' '..='~' => text.push(c),
            _ => text += &format!("\\U{:08x}", u32::from(c)),
        }
    }
    text + "\n"
}
