//! Tables as spreadsheets save them: any common separator, a title above the header, blank rows.

pub mod marks;
pub mod tidy;

use crate::base::text::shorten;
use crate::base::{Error, Result};
use std::collections::BTreeMap;
use std::sync::Arc;

/// How far down a header is looked for.
const MAX_TITLE_ROWS: usize = 50;
const MAX_COLUMNS: usize = 1000;
const MAX_ROWS: usize = 250_000;
const MAX_VALUES: usize = 2_500_000;

/// A last line of mmbt's own. A quote that is never closed swallows it, with every row before it.
const END: &str = "\0";

pub struct Row {
    file: Arc<str>,
    pub line: u64,
    /// The values that are not empty, by column.
    pub values: BTreeMap<Arc<str>, String>,
    /// A comma in a number can only be a decimal one where it does not separate fields.
    separator: u8,
    header: Arc<[Arc<str>]>,
    /// Its place in the table's text.
    bytes: std::ops::Range<usize>,
}

fn column_name(typed: &str) -> String {
    typed.trim().to_lowercase().replace([' ', '-'], "_")
}

pub fn read(text: &str, file: &str, required: &[&str]) -> Result<Vec<Row>> {
    let (text, mut nearest) = (format!("{text}\n{END}"), Vec::<String>::new());
    let known = |names: &[String]| {
        required
            .iter()
            .filter(|name| names.iter().any(|found| found == *name))
            .count()
    };
    for separator in [b',', b';', b'\t'] {
        let mut builder = csv::ReaderBuilder::new();
        let mut records = builder
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes())
            .into_records();
        for _ in 0..MAX_TITLE_ROWS {
            let Some(Ok(record)) = records.next() else {
                break;
            };
            let names: Vec<_> = record.iter().take(MAX_COLUMNS).map(column_name).collect();
            if known(&names) == required.len()
                && record
                    .iter()
                    .skip(MAX_COLUMNS)
                    .any(|name| !name.trim().is_empty())
            {
                return Err(over_the_limit(file, MAX_COLUMNS, "columns"));
            }
            if known(&names) == required.len() {
                return rows(&text, records, &names, file, separator);
            }
            if known(&names) > known(&nearest) {
                nearest = names;
            }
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
    if let Some(twice) = names
        .iter()
        .enumerate()
        .find(|(index, name)| !name.is_empty() && names[..*index].contains(name))
    {
        return Err(Error::bad_input(format!(
            "{file}: the header has the column {} twice",
            twice.1
        ))
        .hint("remove one"));
    }
    let (file, mut rows) = (Arc::<str>::from(file), Vec::new());
    let width = names
        .iter()
        .rposition(|name| !name.is_empty())
        .map_or(0, |last| last + 1);
    let (names, mut filled) = (
        Arc::<[_]>::from_iter(names.iter().map(|name| Arc::<str>::from(name.as_str()))),
        0,
    );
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
        if (record.len() < width && !is_total)
            || record
                .iter()
                .skip(names.len())
                .any(|value| !value.trim().is_empty())
        {
            let error = row.error(format_args!(
                "this row has {} fields, and the header has {width}",
                record.len()
            ));
            return Err(
                error.hint("put quotes round a value that holds the separator, and check that the file is whole")
            );
        }
        rows.push(row);
    }
    Ok(rows)
}

impl Row {
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::bad_input(format!("{}:{}: {message}", self.file, self.line))
    }

    pub fn text(&self, column: &str) -> Option<&str> {
        self.values.get(column).map(String::as_str)
    }

    pub fn required(&self, column: &str) -> Result<&str> {
        self.text(column).ok_or_else(|| {
            self.error(format_args!("{column} is empty"))
                .hint("fill it in, or remove the row")
        })
    }

    pub fn unexpected(&self, column: &str, expected: &str) -> Error {
        let found = shorten(self.text(column).unwrap_or_default(), 60);
        self.error(format_args!("{column} is `{found}`"))
            .hint(format!("it must be {expected}"))
    }

    /// With a decimal point or comma, and with or without marks between the thousands.
    pub fn number(&self, column: &str) -> Result<Option<f64>> {
        let Some(typed) = self.text(column) else {
            return Ok(None);
        };
        let digits = typed.replace([' ', '\u{a0}', '\u{202f}', '\''], "");
        let has_decimal_comma = match (digits.rfind(','), digits.rfind('.')) {
            (Some(comma), Some(point)) => comma > point,
            (Some(_), None) if digits.matches(',').count() > 1 => false,
            (Some(_), None) => self.separator == b';' || !is_grouped(&digits, ','),
            (None, _) => digits.matches('.').count() > 1,
        };
        let (point, thousands) = if has_decimal_comma {
            (',', '.')
        } else {
            ('.', ',')
        };
        let (whole, fraction) = digits.split_once(point).unwrap_or((&digits, ""));
        let is_tidy = !fraction.contains([',', '.'])
            && (!whole.contains(thousands) || is_grouped(whole, thousands));
        let digits = digits.replace(thousands, "").replace(point, ".");
        let number = digits
            .parse::<f64>()
            .ok()
            .filter(|number| is_tidy && (0.0..1e15).contains(number));
        number
            .map(Some)
            .ok_or_else(|| self.unexpected(column, "a number that is not negative, or empty"))
    }

    pub fn whole_number(&self, column: &str) -> Result<Option<u64>> {
        // In a count, `18.475` and `18,475` can only be thousands, unless the group is all zeros.
        let typed = self.text(column).unwrap_or_default();
        let thousands = if self.separator == b';' { '.' } else { ',' };
        if is_grouped(typed, thousands) {
            return Ok(typed.replace(thousands, "").parse().ok());
        }
        match self.number(column)? {
            Some(number) if number.fract() != 0.0 => Err(self.unexpected(column, "a whole number")),
            number => Ok(number.map(|number| number as u64)),
        }
    }

    pub fn truth(&self, column: &str) -> Result<Option<bool>> {
        match self.text(column).map(str::to_lowercase).as_deref() {
            None => Ok(None),
            Some("true" | "yes" | "1") => Ok(Some(true)),
            Some("false" | "no" | "0") => Ok(Some(false)),
            Some(_) => Err(self.unexpected(column, "true, false or empty")),
        }
    }
}

/// Whether `text` is digits in groups of three, as in `1,234,567`.
fn is_grouped(text: &str, mark: char) -> bool {
    let groups: Vec<_> = text.split(mark).collect();
    let are_digits = groups
        .iter()
        .all(|group| group.bytes().all(|digit| digit.is_ascii_digit()));
    let leads = (1..=3).contains(&groups[0].len()) && !groups[0].starts_with('0');
    are_digits
        && leads
        && (2..=5).contains(&groups.len())
        && groups[1..].iter().all(|group| group.len() == 3)
}
