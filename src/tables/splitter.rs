//! Splits separated text into records.
//!
//! The `csv` crate is too lenient for a user's questions. It drops the quotes of `"Hi" she said`,
//! and lets a stray quote join rows, and it reports neither.

use super::record::{Cell, Record};
use super::row::Place;
use super::table::Table;
use super::text::{MAX_ROW_BYTES, Text};
use crate::base::{Error, Result};

/// As many as a spreadsheet has.
const MAX_FIELDS: usize = 16_384;

pub struct Splitter {
    text: Text,
    /// Absent for a file of one column.
    separator: Option<char>,
    line: String,
    /// How much of the line has been read.
    offset: usize,
    /// How many tabs each line of this record has, but for blank lines.
    tabs: Vec<usize>,
}

impl Splitter {
    pub fn open(table: &Table, separator: Option<char>, first_line: u64) -> Result<Self> {
        let mut text = Text::open(table)?;
        for _ in 1..first_line {
            text.next_line()?;
        }
        Ok(Self {
            text,
            separator,
            line: String::new(),
            offset: 0,
            tabs: Vec::new(),
        })
    }

    /// Passes over empty rows.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        loop {
            let place = self.text.place();
            self.tabs.clear();
            if !self.next_line()? {
                return Ok(None);
            }

            let cells = self.cells(&place)?;
            if self.has_joined_rows(cells.len()) {
                return Err(unclosed(&place));
            }
            if cells.iter().any(Cell::is_filled) {
                return Ok(Some(Record { place, cells }));
            }
        }
    }

    fn next_line(&mut self) -> Result<bool> {
        let Some(line) = self.text.next_line()? else {
            return Ok(false);
        };
        if self.separator == Some('\t') && !line.trim().is_empty() {
            self.tabs.push(line.matches('\t').count());
        }
        self.line = line;
        self.offset = 0;
        Ok(true)
    }

    /// TSV is often written with no quoting. There, a quote that opens a cell and one that ends a
    /// cell further down look like one cell of several lines, but each line is a whole row.
    fn has_joined_rows(&self, fields: usize) -> bool {
        self.tabs.len() > 1 && fields > 1 && self.tabs.iter().all(|tabs| tabs + 1 == fields)
    }

    fn rest(&self) -> &str {
        &self.line[self.offset..]
    }

    /// The text up to the next separator.
    fn unquoted(&self) -> &str {
        let rest = self.rest();
        let end = self.separator.and_then(|separator| rest.find(separator));
        &rest[..end.unwrap_or(rest.len())]
    }

    fn cells(&mut self, place: &Place) -> Result<Vec<Cell>> {
        let mut cells = Vec::new();
        while cells.len() < MAX_FIELDS {
            cells.push(self.cell(place)?);
            if self.rest().is_empty() {
                return Ok(cells);
            }
            self.offset += self.separator.map_or(0, char::len_utf8);
        }
        let error = place.error(format_args!("this row has over {MAX_FIELDS} fields"));
        Err(error.hint("check that its line ends are there"))
    }

    fn cell(&mut self, place: &Place) -> Result<Cell> {
        let start = self.offset;
        let literal = Cell::typed(self.unquoted());
        let end = start + self.unquoted().len();
        if !literal.text.starts_with('"') {
            self.offset = end;
            return Ok(literal);
        }

        let quoted = self.quoted(place)?;
        let after = self.unquoted();
        if after.trim().is_empty() {
            self.offset += after.len();
            return Ok(Cell::typed(&quoted));
        }

        // Text follows the closing quote, as in `"Hi" she said`, so the quotes are part of it.
        if quoted.contains('\n') {
            return Err(unclosed(place));
        }
        let may_be_quoted = after.trim_end().ends_with('"') || self.offset > end;
        if may_be_quoted && self.separator.is_some_and(|separator| separator != '\t') {
            let error = place.error("a value in quotes has a quote inside it, or text after it");
            return Err(error.hint(QUOTING));
        }
        self.offset = end;
        Ok(literal)
    }

    /// Reads from the next quote to the one that closes it.
    fn quoted(&mut self, place: &Place) -> Result<String> {
        self.offset += self.rest().find('"').map_or(0, |quote| quote + 1);
        let mut value = String::new();
        loop {
            let Some((before, after)) = self.rest().split_once('"') else {
                value += self.rest();
                value.push('\n');
                if value.len() > MAX_ROW_BYTES || !self.next_line()? {
                    return Err(unclosed(place));
                }
                continue;
            };

            value += before;
            let is_doubled = after.starts_with('"');
            self.offset += before.len() + 1;
            if !is_doubled {
                return Ok(value);
            }
            value.push('"');
            self.offset += 1;
        }
    }
}

const QUOTING: &str = "put quotes round the whole value, and write each quote inside it twice";

fn unclosed(place: &Place) -> Error {
    let error = place.error("a quote in this row is never closed");
    error.hint(format_args!("close it, or {QUOTING}"))
}
