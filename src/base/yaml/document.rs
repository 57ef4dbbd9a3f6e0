//! A file that was read, and errors that name its lines.

use super::tree;
use crate::base::{Error, Result, text};
use serde::de::DeserializeOwned;
use std::path::Path;

/// The steps from the root. A list's items are named by their index.
pub type Place = Vec<String>;

#[derive(Clone)]
pub struct Document {
    name: String,
    pub(super) text: String,
    pub(super) root: tree::Node,
    /// The places that were given a value from elsewhere in the text, each with where.
    pub(super) grafts: Vec<(Place, Place)>,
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
        let message = match path {
            [] => message.to_string(),
            _ => format!("{}: {message}", path.join(".")),
        };
        located(&self.name, &self.text, line, &message)
    }

    /// Where in the text a value was typed.
    fn origin<'a>(&'a self, path: &[&'a str]) -> Vec<&'a str> {
        if path.is_empty() {
            return Vec::new();
        }
        for (to, from) in self.grafts.iter().rev() {
            if !to.iter().zip(path).all(|(a, b)| a == b) {
                continue;
            }
            // A map above the graft is the graft's only if the text does not have it.
            if path.len() >= to.len() || tree::line_of(&self.text, path).is_none() {
                let below = path.iter().skip(to.len()).copied();
                return from.iter().map(String::as_str).chain(below).collect();
            }
        }
        path.to_vec()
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
