//! What the spelling of a number shows about its point and its comma.

use super::row::Place;
use crate::base::Error;
use std::collections::BTreeSet;

pub enum Spelling {
    /// It has no mark, or is no number.
    Plain,
    /// It shows that this is the decimal mark.
    Decimal(char),
    /// This mark could be for decimals or for thousands.
    Either(char),
}

pub fn other(mark: char) -> char {
    if mark == ',' { '.' } else { ',' }
}

pub fn spelling_of(typed: &str) -> Spelling {
    let is_number = typed
        .chars()
        .all(|c| c.is_ascii_digit() || c.is_whitespace() || ".,'".contains(c));
    let Some(last) = typed.chars().rfind(|c| ".,".contains(*c)) else {
        return Spelling::Plain;
    };
    if !is_number {
        return Spelling::Plain;
    }

    match (is_grouped(typed, last), typed.matches(last).count()) {
        (true, 1) => Spelling::Either(last),
        (true, _) => Spelling::Decimal(other(last)),
        (false, 1) => Spelling::Decimal(last),
        (false, _) => Spelling::Plain,
    }
}

pub fn only(marks: &BTreeSet<char>) -> Option<char> {
    if marks.len() == 1 {
        marks.first().copied()
    } else {
        None
    }
}

pub fn ambiguous(place: &Place, column: &str, typed: &str, mark: char) -> Error {
    let thousands = typed.replace(mark, "");
    let decimal = typed.replace(mark, ".");
    place.error(format_args!(
        "{column} is `{typed}`, which could be {thousands} or {decimal}"
    ))
    .hint(format!(
        "write it as {thousands} or as {decimal}0, and use one decimal mark throughout the column"
    ))
}

/// Whether `text` is digits in groups of three, as in `1,234,567`.
pub fn is_grouped(text: &str, mark: char) -> bool {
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
