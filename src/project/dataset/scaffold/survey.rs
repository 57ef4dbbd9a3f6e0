//! What one pass over a table shows of each of its columns.

use crate::base::text::{shorten, suggest};
use crate::base::{Error, Result};
use crate::project::dataset::template::{is_blank, text_of};
use crate::tables::{Row, Table, Wanted, identifier};
use serde_json::Value as Json;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

const SAMPLE_ROWS: usize = 1000;
/// A longer text is no id and no group.
const MAX_NAME_BYTES: usize = 200;

pub struct Column {
    /// As a template spells it.
    pub name: String,
    /// The name in lower case, since a JSON file's keys keep theirs.
    pub header: String,
    /// Of the first rows.
    pub sample: Vec<Json>,
    /// The first row in which it is empty.
    pub first_blank: Option<String>,
    /// No value is long, or holds a line break.
    pub holds_names: bool,
    hashes: HashSet<u64>,
}

pub struct Survey<'a> {
    pub table: &'a Table<'a>,
    pub columns: Vec<Column>,
    pub rows: usize,
}

fn each_row(table: &Table, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
    let everything = Wanted {
        columns: &[],
        optional: &[],
        numeric: &[],
        keep_others: true,
    };
    table.read(&everything, each)
}

impl Column {
    fn new(name: String) -> Self {
        Self {
            header: identifier(&name),
            name,
            sample: Vec::new(),
            first_blank: None,
            holds_names: true,
            hashes: HashSet::new(),
        }
    }

    fn add(&mut self, row: &mut Row, hasher: &RandomState) {
        let value = row.values.remove(&self.name).unwrap_or_default();
        if self.sample.len() < SAMPLE_ROWS {
            self.sample.push(value.clone());
        }
        if is_blank(&value) {
            self.first_blank
                .get_or_insert_with(|| row.place.to_string());
            return;
        }

        let text = text_of(value);
        let text = text.trim();
        self.holds_names &= text.len() <= MAX_NAME_BYTES && !text.contains(char::is_control);
        self.hashes.insert(hasher.hash_one(text));
    }

    /// How many different values it has.
    pub fn distinct(&self) -> usize {
        self.hashes.len()
    }

    pub fn first_value(&self) -> Option<&Json> {
        self.sample.iter().find(|value| !is_blank(value))
    }

    /// A template that gives its value, also where a row lacks it.
    pub fn expression(&self) -> String {
        match self.first_blank {
            Some(_) => format!("{} | default('')", self.name),
            None => self.name.clone(),
        }
    }

    /// A part of a template that is left out where this column is empty.
    pub fn if_filled(&self, part: &str) -> String {
        if self.first_blank.is_none() {
            return part.to_owned();
        }
        format!("{{% if {} != '' %}}{part}{{% endif %}}", self.expression())
    }

    /// `what` is the column's part in an item.
    pub fn refuse_blanks(&self, what: &str) -> Result<()> {
        let Some(place) = &self.first_blank else {
            return Ok(());
        };
        let message = format!(
            "{place}: the {what} is empty, in the column `{}`",
            self.name
        );
        Err(Error::bad_input(message).hint(
            "fill it in, or remove the row; for a formula, recalculate the workbook and save it",
        ))
    }
}

/// A list or an object, which a CSV file holds as text.
pub fn structure(value: &Json) -> Option<Json> {
    let value = match value {
        Json::String(text) => serde_json::from_str(text).ok()?,
        value => value.clone(),
    };
    Some(value).filter(|value| value.is_array() || value.is_object())
}

impl<'a> Survey<'a> {
    pub fn of(table: &'a Table<'a>) -> Result<Self> {
        let (names, _) = table.sample(SAMPLE_ROWS)?;
        let mut columns: Vec<_> = names.into_iter().map(Column::new).collect();
        let mut rows = 0;
        let hasher = RandomState::new();
        each_row(table, &mut |mut row| {
            rows += 1;
            for column in &mut columns {
                column.add(&mut row, &hasher);
            }
            Ok(())
        })?;
        Ok(Self {
            table,
            columns,
            rows,
        })
    }

    /// Its value in every row.
    pub fn values(&self, column: &Column) -> Result<Vec<Json>> {
        let mut values = Vec::new();
        each_row(self.table, &mut |mut row| {
            values.push(row.values.remove(&column.name).unwrap_or_default());
            Ok(())
        })?;
        Ok(values)
    }

    /// The column that the user named with `flag`.
    pub fn named(&self, flag: &str, typed: &str) -> Result<&Column> {
        let header = identifier(typed);
        let exact = self.columns.iter().find(|column| column.name == typed);
        let alike = self.columns.iter().find(|column| column.header == header);
        exact.or(alike).ok_or_else(|| {
            let names = self.columns.iter().map(|column| column.name.as_str());
            let message = format!("{flag}: {} has no column `{typed}`", self.table.name);
            Error::bad_input(message).hint(suggest(typed, names))
        })
    }

    /// `what` is `question` or `answer`, which are the names of their flags too.
    pub fn cannot_tell(&self, what: &str) -> Error {
        let names: Vec<_> = self.columns.iter().map(|column| &*column.name).collect();
        let names = shorten(&names.join(", "), 600);
        let file = self.table.name;
        Error::bad_input(format!(
            "{file}: cannot tell which column holds the {what}; its columns are {names}"
        ))
        .hint(
            "name them with --question COLUMN and --answer COLUMN; --score chooses the scorer, and \
             --sheet a workbook's sheet",
        )
    }
}
