//! Gives numbers that were typed, such as `1.234,5`, their plain form.

use super::marks::{Spelling, ambiguous, is_grouped, only, other, spelling_of};
use super::row::Place;
use crate::base::Result;
use std::collections::{BTreeMap, BTreeSet};

/// Marks that only ever stand between thousands.
const GAPS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The longest sign, currency or unit on either side of a number.
const MAX_AFFIX_BYTES: usize = 16;

/// The marks that need no other number to show what they mean.
#[derive(Clone, Copy)]
pub enum Usual {
    /// `1.234` has decimals and `1,234` has thousands.
    PointAndComma,
    /// `1.234` has decimals.
    Point,
    Neither,
}

impl Usual {
    /// Spreadsheets separate with semicolons where the comma is the decimal mark, but so do some
    /// people elsewhere.
    pub fn for_separator(separator: Option<char>) -> Self {
        match separator {
            Some(',') => Self::PointAndComma,
            Some(';') => Self::Neither,
            _ => Self::Point,
        }
    }

    fn decimal_mark(self, in_doubt: char) -> Option<char> {
        match (self, in_doubt) {
            (Self::PointAndComma, _) | (Self::Point, '.') => Some('.'),
            _ => None,
        }
    }
}

/// A cell that holds one number, as in `-1 234,5 €`.
struct Number<'a> {
    before: &'a str,
    /// With a space for each gap between thousands.
    digits: String,
    after: &'a str,
}

impl<'a> Number<'a> {
    fn find(text: &'a str) -> Option<Self> {
        let is_part = |c: char| c.is_ascii_digit() || c == '.' || c == ',';
        let (before, rest) = text.split_at(text.find(is_part)?);
        let end = rest.find(|c| !is_part(c) && !GAPS.contains(&c));
        let digits = &rest[..end.unwrap_or(rest.len())];
        let digits = digits.trim_end_matches(|c: char| !c.is_ascii_digit());
        let after = &rest[digits.len()..];

        let has_another = after.contains(['.', ',']) && after.contains(char::is_numeric);
        if digits.is_empty() || has_another || before.len().max(after.len()) > MAX_AFFIX_BYTES {
            return None;
        }
        Some(Self {
            before,
            digits: digits.replace(GAPS, " "),
            after,
        })
    }

    /// Absent if the digits are not one number with this decimal mark, as a date or a list is not.
    fn plain(&self, decimal_mark: char) -> Option<String> {
        let parts = self.digits.split_once(decimal_mark);
        let (whole, fraction) = parts.unwrap_or((&self.digits, ""));
        let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_tidy =
            are_digits(whole) || is_grouped(whole, other(decimal_mark)) || is_grouped(whole, ' ');
        if !is_tidy || !are_digits(fraction) {
            return None;
        }

        let whole = whole.replace([other(decimal_mark), ' '], "");
        let point = if fraction.is_empty() { "" } else { "." };
        let Self { before, after, .. } = self;
        Some(format!("{before}{whole}{point}{fraction}{after}"))
    }
}

/// The decimal marks that the numbers of each column show.
pub struct Conventions {
    usual: Usual,
    shown: BTreeMap<usize, BTreeSet<char>>,
}

impl Conventions {
    pub fn new(usual: Usual) -> Self {
        Self {
            usual,
            shown: BTreeMap::new(),
        }
    }

    pub fn learn(&mut self, column: usize, text: &str) {
        if let Some(number) = Number::find(text)
            && let Spelling::Decimal(mark) = spelling_of(&number.digits)
            && number.plain(mark).is_some()
        {
            self.shown.entry(column).or_default().insert(mark);
        }
    }

    /// By the column, or else by the other columns of numbers, or else by what is usual.
    fn decimal_mark(&self, column: usize, in_doubt: char) -> Option<char> {
        if let Some(marks) = self.shown.get(&column) {
            return only(marks);
        }
        if self.shown.is_empty() {
            return self.usual.decimal_mark(in_doubt);
        }
        only(&self.shown.values().flatten().copied().collect())
    }

    /// Text that is not a number stays as it is.
    pub fn plain(&self, text: &str, column: usize, name: &str, place: &Place) -> Result<String> {
        let Some(number) = Number::find(text) else {
            return Ok(text.to_owned());
        };
        let decimal_mark = match spelling_of(&number.digits) {
            Spelling::Plain => '.',
            Spelling::Decimal(mark) => mark,
            Spelling::Either(mark) => self
                .decimal_mark(column, mark)
                .ok_or_else(|| ambiguous(place, name, text, mark))?,
        };
        let plain = number.plain(decimal_mark);
        Ok(plain.unwrap_or_else(|| text.to_owned()))
    }
}
