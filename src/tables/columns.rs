//! Matches the columns that a file has with those that are wanted.

use super::row::Wanted;
use crate::base::text::{one_line, shorten, suggest};
use crate::base::{Error, Result};
use serde_json::{Map, Value};
use std::collections::HashMap;
use std::fmt::Display;

/// Jinja does not take these for a variable.
const KEYWORDS: [&str; 12] = [
    "and", "else", "false", "if", "in", "is", "loop", "none", "not", "or", "self", "true",
];

/// The same for all spellings of a name: `Expected  Answer?` gives `expected_answer`.
pub fn normal(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("_")
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !KEYWORDS.contains(&name.to_lowercase().as_str())
}

/// How a template names the column with this header.
pub fn identifier(name: &str) -> String {
    let name = normal(name);
    if name.is_empty() || is_identifier(&name) {
        name
    } else {
        format!("_{name}")
    }
}

/// The names of a file's columns.
pub struct Names {
    names: Vec<String>,
    by_normal: HashMap<String, Vec<usize>>,
    /// A program wrote these names, so their case is meant.
    are_keys: bool,
}

/// A column that goes into the rows.
pub struct Column {
    pub index: usize,
    pub key: String,
    pub is_wanted: bool,
}

impl Names {
    pub fn of_header(names: Vec<String>) -> Self {
        Self::new(names, false)
    }

    pub fn of_keys(names: Vec<String>) -> Self {
        Self::new(names, true)
    }

    fn new(names: Vec<String>, are_keys: bool) -> Self {
        let mut by_normal = HashMap::<_, Vec<_>>::new();
        for (index, name) in names.iter().enumerate() {
            if !name.is_empty() {
                by_normal.entry(normal(name)).or_default().push(index);
            }
        }
        Self {
            names,
            by_normal,
            are_keys,
        }
    }

    /// The columns that match best: exactly, or else but for case, or else but for punctuation.
    fn matches(&self, wanted: &str) -> Vec<usize> {
        let normal = normal(wanted);
        let lowercase = wanted.to_lowercase();
        let mut exact = Vec::new();
        let mut caseless = Vec::new();
        let mut loose = Vec::new();
        for &index in self.by_normal.get(&normal).into_iter().flatten() {
            let name = &self.names[index];
            if name == wanted {
                exact.push(index);
            } else if name.to_lowercase() == lowercase {
                caseless.push(index);
            } else if !normal.is_empty() {
                loose.push(index);
            }
        }
        let mut ranks = [exact, caseless, loose].into_iter();
        ranks.find(|found| !found.is_empty()).unwrap_or_default()
    }

    pub fn has(&self, wanted: &str) -> bool {
        !self.matches(wanted).is_empty()
    }

    pub fn count_of(&self, wanted: &[String]) -> usize {
        wanted.iter().filter(|name| self.has(name)).count()
    }

    /// How a template names the column. Absent if no identifier matches it alone.
    fn spelling(&self, index: usize) -> Option<String> {
        let name = &self.names[index];
        let mut spellings = [identifier(name), name.clone()];
        if self.are_keys {
            spellings.reverse();
        }
        spellings
            .into_iter()
            .find(|spelling| is_identifier(spelling) && self.matches(spelling) == [index])
    }

    pub fn spellings(&self) -> Vec<String> {
        (0..self.names.len())
            .filter_map(|index| self.spelling(index))
            .collect()
    }

    pub fn require(&self, columns: &[String], file: impl Display) -> Result<()> {
        let Some(missing) = columns.iter().find(|name| !self.has(name)) else {
            return Ok(());
        };
        let mut known = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            if !name.is_empty() {
                known.push(self.spelling(index).unwrap_or_else(|| shown(name)));
            }
        }
        let error = Error::bad_input(format!("{file} has no column `{missing}`"));
        Err(error.hint(suggest(missing, known.iter().map(String::as_str))))
    }

    /// In the file's order. Wanted columns that are absent are left out.
    pub fn select(&self, wanted: &Wanted, place: impl Display) -> Result<Vec<Column>> {
        let mut columns = Vec::<Column>::new();
        for key in [wanted.columns, wanted.optional].concat() {
            match self.matches(&key)[..] {
                [] => {}
                [index] => columns.push(Column {
                    index,
                    key,
                    is_wanted: true,
                }),
                [first, second, ..] => {
                    let first = shown(&self.names[first]);
                    let second = shown(&self.names[second]);
                    let message =
                        format!("{place}: two columns match `{key}`: `{first}` and `{second}`");
                    return Err(Error::bad_input(message).hint("rename or remove one"));
                }
            }
        }

        if wanted.keep_others {
            let taken: Vec<_> = columns.iter().map(|column| column.index).collect();
            for index in (0..self.names.len()).filter(|index| !taken.contains(index)) {
                if let Some(key) = self.spelling(index) {
                    columns.push(Column {
                        index,
                        key,
                        is_wanted: false,
                    });
                }
            }
        }
        columns.sort_by_key(|column| column.index);
        Ok(columns)
    }
}

fn shown(name: &str) -> String {
    shorten(&one_line(name), 60)
}

/// A row from typed values. A null is an empty cell, which a template must not print as `none`.
pub fn pick(columns: &[Column], values: &[Value]) -> Map<String, Value> {
    let mut row = Map::new();
    for column in columns {
        let value = match values.get(column.index) {
            None | Some(Value::Null) => Value::from(""),
            Some(value) => value.clone(),
        };
        row.insert(column.key.clone(), value);
    }
    row
}
