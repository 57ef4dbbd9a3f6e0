//! One row of a table, and the values in it.

use crate::base::text::shorten;
use crate::base::{Error, Result};
use crate::tables::Place;
use crate::tables::marks::is_grouped;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Row {
    pub(super) file: Arc<str>,
    pub line: u64,
    /// The values that are not empty, by column.
    pub values: BTreeMap<Arc<str>, String>,
    /// A comma in a number can only be a decimal one where it does not separate fields.
    pub(super) separator: u8,
    pub(super) header: Arc<[Arc<str>]>,
    /// Its place in the table's text.
    pub(super) bytes: std::ops::Range<usize>,
}

impl Row {
    pub(super) fn place(&self) -> Place {
        Place::line(&self.file, self.line)
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        self.place().error(message)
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
