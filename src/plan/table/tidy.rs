//! Puts a table that a person saved into the form that is published: no rows of totals, and no
//! number in doubt.
//!
//! All other rows keep their bytes and their line numbers.

pub use crate::tables::totals::is_summary_label;

use super::Row;
use super::marks::{self, Numbers};
use crate::base::{Error, Result};
use std::collections::BTreeMap;

impl Row {
    /// Whether it is labelled as a summary: in the column that would name it, or elsewhere if that
    /// is empty.
    pub fn looks_like_summary(&self, name_column: &str) -> bool {
        match self.text(name_column) {
            Some(name) => is_summary_label(name),
            None => self.first_text().is_some_and(is_summary_label),
        }
    }

    fn first_text(&self) -> Option<&str> {
        self.header.iter().find_map(|column| self.text(column))
    }
}

/// `text` without the rows in `summaries`, and with those in `kept` read by one convention for each
/// column.
pub fn rewrite(text: &str, kept: &[Row], summaries: &[Row], numbers: Numbers) -> Result<String> {
    let mut changed_fields = BTreeMap::<usize, BTreeMap<&str, String>>::new();
    for respelt in marks::respell(kept, numbers)? {
        changed_fields
            .entry(respelt.row)
            .or_default()
            .insert(respelt.column, respelt.text);
    }

    let mut changes = Vec::new();
    for (index, fields) in changed_fields {
        let row = &kept[index];
        changes.push((row, with_fields(row, source_of(text, row), &fields)?));
    }
    for row in summaries {
        changes.push((row, "\n".repeat(source_of(text, row).matches('\n').count())));
    }
    changes.sort_by_key(|(row, _)| row.bytes.start);

    let mut tidy = String::new();
    let mut copied = 0;
    for (row, replacement) in changes {
        tidy += &text[copied..row.bytes.start];
        tidy += &replacement;
        copied = row.bytes.end.min(text.len());
    }
    Ok(tidy + &text[copied..])
}

/// With the blank lines before it, and its line end.
fn source_of<'a>(text: &'a str, row: &Row) -> &'a str {
    &text[row.bytes.start..row.bytes.end.min(text.len())]
}

fn with_fields(row: &Row, source: &str, changed: &BTreeMap<&str, String>) -> Result<String> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(row.separator)
        .has_headers(false)
        .from_reader(source.as_bytes());
    let mut record = csv::StringRecord::new();
    reader
        .read_record(&mut record)
        .map_err(|error| row.error(error))?;

    let mut fields: Vec<_> = record.iter().collect();
    for (field, column) in fields.iter_mut().zip(row.header.iter()) {
        if let Some(text) = changed.get(&**column) {
            *field = text;
        }
    }

    let blank_lines = source.len() - source.trim_start_matches('\n').len();
    let mut writer = csv::WriterBuilder::new()
        .delimiter(row.separator)
        .from_writer(vec![b'\n'; blank_lines]);
    writer
        .write_record(fields)
        .map_err(|error| row.error(error))?;
    let bytes = writer.into_inner().map_err(Error::failed)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
