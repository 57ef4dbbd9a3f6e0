//! Tables as spreadsheets save them: any common separator, a title above the header, blank rows.

pub mod marks;
mod row;
pub mod tidy;

pub use row::Row;

use crate::base::{Error, Result};
use crate::tables::header::{self, MAX_TITLE_ROWS};
use std::collections::BTreeMap;
use std::sync::Arc;

const MAX_COLUMNS: usize = 1000;
const MAX_ROWS: usize = 250_000;
const MAX_VALUES: usize = 2_500_000;

/// A last line of mmbt's own. A quote that is never closed swallows it, with every row before it.
const END: &str = "\0";

fn column_name(typed: &str) -> String {
    typed.trim().to_lowercase().replace([' ', '-'], "_")
}

fn records(text: &str, separator: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
}

fn column_names(record: &csv::StringRecord) -> Vec<String> {
    record.iter().take(MAX_COLUMNS).map(column_name).collect()
}

pub fn read(text: &str, file: &str, required: &[&str]) -> Result<Vec<Row>> {
    let text = format!("{text}\n{END}");
    let known = |names: &[String]| {
        required
            .iter()
            .filter(|name| names.iter().any(|found| found == *name))
            .count()
    };

    // The row that is most like the header.
    let mut nearest = Vec::new();
    for separator in [b',', b';', b'\t'] {
        let top = records(&text, separator).take(MAX_TITLE_ROWS);
        let top = top.map_while(|record| record.ok()).enumerate();
        let Some((index, record)) = header::best(top, |(_, record)| known(&column_names(record)))
        else {
            continue;
        };

        let names = column_names(&record);
        if known(&names) == required.len() {
            let mut beyond = record.iter().skip(MAX_COLUMNS);
            if beyond.any(|name| !name.trim().is_empty()) {
                return Err(over_the_limit(file, MAX_COLUMNS, "columns"));
            }
            let mut below = records(&text, separator);
            below.nth(index);
            return rows(&text, below, &names, file, separator);
        }
        if known(&names) > known(&nearest) {
            nearest = names;
        }
    }

    let missing: Vec<_> = required
        .iter()
        .copied()
        .filter(|name| !nearest.iter().any(|found| found == name))
        .collect();
    Err(Error::bad_input(format!(
        "{file}: the header lacks the columns {}",
        missing.join(", ")
    ))
    .hint(format!(
        "save the table as CSV, with a header row that has {}",
        required.join(", ")
    )))
}

fn over_the_limit(file: &str, limit: usize, what: &str) -> Error {
    Error::bad_input(format!(
        "{file}: the table is over the limit of {limit} {what}"
    ))
    .hint("remove some")
}

fn rows(
    text: &str,
    mut records: csv::StringRecordsIntoIter<&[u8]>,
    names: &[String],
    file: &str,
    separator: u8,
) -> Result<Vec<Row>> {
    for (index, name) in names.iter().enumerate() {
        if !name.is_empty() && names[..index].contains(name) {
            let error = Error::bad_input(format!("{file}: the header has the column {name} twice"));
            return Err(error.hint("remove one"));
        }
    }

    let file = Arc::<str>::from(file);
    let width = names
        .iter()
        .rposition(|name| !name.is_empty())
        .map_or(0, |last| last + 1);
    let names = Arc::<[_]>::from_iter(names.iter().map(|name| Arc::<str>::from(name.as_str())));

    let mut rows = Vec::new();
    let mut filled = 0;
    while let Some(record) = records.next() {
        let record = record.map_err(|error| Error::bad_input(format!("{file}: {error}")))?;
        let fields = names
            .iter()
            .zip(&record)
            .map(|(name, value)| (name.clone(), value.trim().to_owned()));
        let values: BTreeMap<_, _> = fields
            .filter(|(name, value)| !name.is_empty() && !value.is_empty())
            .collect();
        let bytes = record.position().map_or(0, csv::Position::byte) as usize
            ..records.reader().position().byte() as usize;
        // A record's position is that of any blank lines before it.
        let blank_lines = text
            .bytes()
            .skip(bytes.start)
            .take_while(|byte| *byte == b'\n')
            .count();
        let line = record.position().map_or(0, csv::Position::line) + blank_lines as u64;
        let row = Row {
            file: file.clone(),
            line,
            values,
            separator,
            header: names.clone(),
            bytes,
        };

        match record.iter().next_back() {
            Some(END) if record.len() == 1 => break,
            Some(last) if last.ends_with(END) => {
                return Err(row
                    .error("a quote in this row is never closed")
                    .hint("close it, or remove it"));
            }
            _ if row.values.is_empty() => continue,
            _ => filled += row.values.len(),
        }
        if rows.len() == MAX_ROWS || filled > MAX_VALUES {
            return Err(over_the_limit(
                &file,
                MAX_ROWS,
                &format!("rows or {MAX_VALUES} values"),
            ));
        }
        // A row of totals is often typed by hand, and may stop early.
        let is_total = record.get(0).is_some_and(|label| {
            label.to_lowercase().contains("total") && tidy::is_summary_label(label)
        });
        let is_short = record.len() < width && !is_total;
        let mut beyond = record.iter().skip(names.len());
        if is_short || beyond.any(|value| !value.trim().is_empty()) {
            let error = row.error(format_args!(
                "this row has {} fields, and the header has {width}",
                record.len()
            ));
            let hint = "put quotes round a value that holds the separator, and check that the \
                file is whole";
            return Err(error.hint(hint));
        }
        rows.push(row);
    }
    Ok(rows)
}
