//! What a caller asks of a table, and the rows that it gets.

use crate::base::{Error, Result};
use serde_json::{Map, Value};
use std::fmt::{self, Display};
use std::sync::Arc;

/// Columns are spelt as the templates spell them.
pub struct Wanted<'a> {
    pub columns: &'a [String],
    /// These may be absent.
    pub optional: &'a [String],
    /// In these, a number that was typed as text is given in its plain form, as in `1234.5`.
    pub numeric: &'a [String],
    /// Whether to give the other columns too, under the names that `Table::sample` gives them.
    pub keep_others: bool,
}

#[derive(Debug)]
pub struct Row {
    pub place: Place,
    pub values: Map<String, Value>,
}

/// Where a row is, as the user's editor counts.
#[derive(Clone, Debug)]
pub struct Place {
    pub(super) file: Arc<str>,
    pub(super) position: Position,
}

/// Each counts from 1.
#[derive(Clone, Copy, Debug)]
pub enum Position {
    Line(u64),
    Row(u64),
    /// In a JSON list, which may be all on one line.
    Item {
        line: u64,
        item: u64,
    },
}

impl Place {
    pub(super) fn new(file: &Arc<str>, position: Position) -> Self {
        Self {
            file: file.clone(),
            position,
        }
    }

    pub fn line(file: &Arc<str>, line: u64) -> Self {
        Self::new(file, Position::Line(line))
    }

    pub(super) fn number(&self) -> u64 {
        match self.position {
            Position::Line(line) | Position::Item { line, .. } => line,
            Position::Row(row) => row,
        }
    }

    pub fn error(&self, message: impl Display) -> Error {
        Error::bad_input(format!("{self}: {message}"))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let file = &self.file;
        match self.position {
            Position::Line(line) => write!(f, "{file}:{line}"),
            Position::Row(row) => write!(f, "{file}, row {row}"),
            Position::Item { line, item } => write!(f, "{file}:{line}, item {item}"),
        }
    }
}

/// Where a reader puts its rows, until there are enough.
pub struct Sink<'a> {
    each: &'a mut dyn FnMut(Row) -> Result<()>,
    limit: usize,
    count: usize,
}

impl<'a> Sink<'a> {
    pub fn new(each: &'a mut dyn FnMut(Row) -> Result<()>, limit: usize) -> Self {
        Self {
            each,
            limit,
            count: 0,
        }
    }

    pub fn push(&mut self, place: Place, values: Map<String, Value>) -> Result<()> {
        self.count += 1;
        (self.each)(Row { place, values })
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn is_full(&self) -> bool {
        self.count >= self.limit
    }
}
