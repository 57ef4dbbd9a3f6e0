//! Writes rows so that no text becomes a formula.

use crate::base::text::{one_line, printable};
use crate::base::{Error, Result};
use serde_json::Value as Json;

/// With their full-width forms, which spreadsheets in East Asian locales also take.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Many locales split at `;` whatever the quotes say, so what follows one may be a cell too.
fn defused(line: &str) -> String {
    let mut parts = Vec::new();
    for part in line.split(';') {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let guard = if start.starts_with(FORMULA_STARTS) {
            "'"
        } else {
            ""
        };
        parts.push(format!("{guard}{part}"));
    }
    parts.join(";")
}

fn field(value: Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => defused(&one_line(&text)),
        figure => figure.to_string(),
    }
}

/// Such as `-3`, `-1,234.5`, `-2e-3` or `-40%`.
fn is_negative_number(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('-') else {
        return false;
    };
    let digits = rest.strip_suffix('%').unwrap_or(rest).replace(',', "");
    digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') && digits.parse::<f64>().is_ok()
}

/// An item's text is matched with the user's own table, so it changes only where it must.
fn field_of_item(value: Json) -> String {
    let breaks_line = |c: char| c.is_control() || ['\u{2028}', '\u{2029}'].contains(&c);
    match value {
        Json::String(text) if is_negative_number(&text) => text,
        Json::String(text) if !text.contains(breaks_line) => defused(&printable(&text)),
        value => field(value),
    }
}

pub type Column<'a, Row> = (&'static str, &'a dyn Fn(&Row) -> Json);

pub fn table<Row>(
    columns: &[Column<Row>],
    rows: impl Iterator<Item = Row>,
    is_item: impl Fn(&Row) -> bool,
) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer
        .write_record(columns.iter().map(|(name, _)| name))
        .map_err(Error::failed)?;
    for row in rows {
        let written = if is_item(&row) { field_of_item } else { field };
        writer
            .write_record(columns.iter().map(|(_, of)| written(of(&row))))
            .map_err(Error::failed)?;
    }
    String::from_utf8(writer.into_inner().map_err(Error::failed)?).map_err(Error::failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_items_negative_number_stays_and_its_formula_does_not() {
        for (text, written) in [
            ("-3", "-3"),
            ("-.5", "-.5"),
            ("-1,234.50", "-1,234.50"),
            ("-2e-3", "-2e-3"),
            ("-40%", "-40%"),
            ("two  spaces", "two  spaces"),
            ("-", "'-"),
            ("--3", "'--3"),
            ("-inf", "'-inf"),
            ("-1/2", "'-1/2"),
            ("-1+A1", "'-1+A1"),
            ("-1;=A1", "'-1;'=A1"),
            ("\u{a0}=A1", "'\u{a0}=A1"),
            ("\t=A1\nb", "'=A1 b"),
        ] {
            assert_eq!(field_of_item(text.into()), written);
        }
    }
}
