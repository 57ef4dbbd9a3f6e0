//! Finds the header among a table's first rows, below any title.

use super::record::{Cell, Record};
use std::cmp::Reverse;

/// How far down a header is looked for.
pub const MAX_TITLE_ROWS: usize = 50;

/// The first of the candidates that score highest.
pub fn best<T, S: Ord>(
    candidates: impl IntoIterator<Item = T>,
    score: impl Fn(&T) -> S,
) -> Option<T> {
    candidates
        .into_iter()
        .min_by_key(|candidate| Reverse(score(candidate)))
}

/// The row that has the most of these columns, if any has one.
pub(super) fn find(top: &[Record], columns: &[String]) -> Option<usize> {
    let count = |index: usize| top[index].names().count_of(columns);
    // A title may be the name of a column.
    let found = best(0..top.len(), |&index| {
        (count(index), top[index].fills_several())
    })?;

    // So may a value, below a header that lacks the column.
    let is_value = count(found) == 1
        && guess_of_several(top).is_some_and(|header| {
            header < found
                && top[header].width() >= top[found].width()
                && top[found].is_right_below(&top[found - 1])
                && top[found].fills_several()
        });
    if count(found) == 0 || is_value {
        return None;
    }
    Some(found)
}

/// The row that looks most like a header, when no name is known.
pub(super) fn guess(top: &[Record]) -> Option<usize> {
    if let Some(header) = guess_of_several(top) {
        return Some(header);
    }
    // Above a single column, only an empty row sets a title apart.
    match top {
        [] => None,
        [title, next, _, ..] if !next.is_right_below(title) && words(next) < words(title) => {
            Some(1)
        }
        _ => Some(0),
    }
}

/// The first row of names that has one for each column in use.
pub(super) fn guess_of_several(top: &[Record]) -> Option<usize> {
    let wide: Vec<_> = (0..top.len())
        .filter(|&index| top[index].fills_several())
        .collect();
    let lower = &wide[wide.len() / 2..];
    let width = lower.iter().map(|&index| top[index].width()).max()?;

    // The first column is left out, since pandas gives its index no name.
    let mut in_use = Vec::new();
    for column in 1..width {
        let filled = lower.iter().filter(|&&row| top[row].is_filled_at(column));
        if 2 * filled.count() > lower.len() {
            in_use.push(column);
        }
    }

    best(wide.iter().copied(), |&index| {
        let record = &top[index];
        let covers = in_use.iter().all(|&column| record.is_filled_at(column));
        (could_be_names(record), covers)
    })
}

pub(super) fn could_be_names(record: &Record) -> bool {
    let figures = record.filled().filter(|cell| cell.is_figure()).count();
    2 * figures < record.filled().count() && !record.filled().any(is_prose)
}

/// A sentence, or a label such as `Author:`.
fn is_prose(cell: &Cell) -> bool {
    let is_long = cell.text.split_whitespace().nth(3).is_some();
    cell.text.ends_with(':') || (is_long && ends_a_sentence(cell))
}

pub(super) fn ends_a_sentence(cell: &Cell) -> bool {
    cell.text.ends_with(['.', '?', '!'])
}

fn words(record: &Record) -> usize {
    let words = record
        .filled()
        .flat_map(|cell| cell.text.split_whitespace());
    words.count()
}
