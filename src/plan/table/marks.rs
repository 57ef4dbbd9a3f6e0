//! Tells what `47,625` or `1.234` means, from the numbers around it.

use super::row::Row;
use crate::base::Result;
use crate::tables::marks::{Spelling, ambiguous, only, other, spelling_of};
use std::collections::BTreeSet;

/// A table's columns of numbers.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub counts: &'static [&'static str],
    pub measures: &'static [&'static str],
}

/// A value that must be written anew, so that it reads the same in any table.
pub struct Respelt {
    pub row: usize,
    pub column: &'static str,
    pub text: String,
}

fn spellings<'a>(rows: &'a [Row], column: &'a str) -> impl Iterator<Item = (&'a str, Spelling)> {
    rows.iter()
        .filter_map(move |row| row.text(column))
        .map(|typed| (typed, spelling_of(typed)))
}

fn decimal_marks_shown(rows: &[Row], column: &str) -> BTreeSet<char> {
    let mut marks = BTreeSet::new();
    for (_, spelling) in spellings(rows, column) {
        if let Spelling::Decimal(mark) = spelling {
            marks.insert(mark);
        }
    }
    marks
}

/// A count has no decimals but zeros, so in `18.475` the mark is for thousands.
fn decimal_marks_implied(rows: &[Row], column: &str) -> BTreeSet<char> {
    let mut marks = BTreeSet::new();
    for (typed, spelling) in spellings(rows, column) {
        if let Spelling::Either(mark) = spelling
            && !typed.ends_with("000")
        {
            marks.insert(other(mark));
        }
    }
    marks
}

fn decimal_mark_of_table(rows: &[Row], numbers: Numbers) -> Option<char> {
    let mut marks = BTreeSet::new();
    for column in numbers.measures.iter().chain(numbers.counts) {
        marks.extend(decimal_marks_shown(rows, column));
    }
    if marks.is_empty() {
        for column in numbers.counts {
            marks.extend(decimal_marks_implied(rows, column));
        }
    }
    only(&marks)
}

/// For a table in which no number shows its decimal mark. Absent where `mark` is too doubtful for
/// that.
fn usual_decimal_mark(separator: u8, mark: char, is_count: bool) -> Option<char> {
    let usual = if separator == b';' { ',' } else { '.' };
    let is_likely = if is_count {
        mark != usual || separator != b'\t'
    } else {
        mark == usual
    };
    if is_likely { Some(usual) } else { None }
}

/// The values that `Row::number` would misread on their own. A value that stays in doubt is an
/// error.
pub fn respell(rows: &[Row], numbers: Numbers) -> Result<Vec<Respelt>> {
    let of_table = decimal_mark_of_table(rows, numbers);
    let mut respelt = Vec::new();

    for &column in numbers.measures.iter().chain(numbers.counts) {
        let is_count = numbers.counts.contains(&column);
        let shown = decimal_marks_shown(rows, column);
        for (index, row) in rows.iter().enumerate() {
            let typed = row.text(column).unwrap_or_default();
            let Spelling::Either(mark) = spelling_of(typed) else {
                continue;
            };

            let decimal_mark = match shown.len() {
                0 => of_table.or(usual_decimal_mark(row.separator, mark, is_count)),
                _ => only(&shown),
            };
            let decimal_mark =
                decimal_mark.ok_or_else(|| ambiguous(&row.place(), column, typed, mark))?;
            let text = if mark == decimal_mark {
                typed.replace(mark, ".") + "0"
            } else {
                typed.replace(mark, "")
            };
            let meant: f64 = text
                .parse()
                .map_err(|_| row.unexpected(column, "a number"))?;

            if is_count && meant.fract() != 0.0 {
                // Only its own column can show that a count has decimals.
                if shown.is_empty() {
                    continue;
                }
                return Err(row.unexpected(
                    column,
                    "a whole number, with the marks of the rest of its column",
                ));
            }
            let alone = if is_count {
                row.whole_number(column)
                    .map(|count| count.map(|count| count as f64))
            } else {
                row.number(column)
            };
            if alone.ok().flatten() != Some(meant) {
                respelt.push(Respelt {
                    row: index,
                    column,
                    text,
                });
            }
        }
    }
    Ok(respelt)
}
