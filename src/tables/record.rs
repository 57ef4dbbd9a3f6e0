//! A row of cells, from a text file or a sheet, before its columns have names.

use super::columns::Names;
use super::row::Place;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum CellKind {
    #[default]
    Typed,
    /// A number, date or truth value that the workbook stores as such.
    Stored,
    /// Such as `#N/A`.
    Error,
    /// A formula with no stored value.
    Uncalculated,
}

#[derive(Clone, Default)]
pub struct Cell {
    pub text: String,
    pub kind: CellKind,
}

impl Cell {
    /// Without the space around the text, but for the indentation of the first of several lines.
    pub fn typed(text: &str) -> Self {
        let text = text.trim_end_matches(is_blank);
        let mut trimmed = text.trim_start_matches(is_blank);
        if trimmed.contains('\n') {
            let before = &text[..text.len() - trimmed.len()];
            trimmed = &text[before.rfind('\n').map_or(0, |end| end + 1)..];
        }
        Self {
            text: trimmed.to_owned(),
            kind: CellKind::Typed,
        }
    }

    pub fn is_filled(&self) -> bool {
        !self.text.is_empty() || self.kind == CellKind::Uncalculated
    }

    /// As a number or a date is.
    pub fn is_figure(&self) -> bool {
        self.text.contains(char::is_numeric) && !self.text.contains(char::is_alphabetic)
    }
}

/// Files that were joined have a byte order mark in the middle.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}'
}

/// At least one of its cells is filled.
#[derive(Clone)]
pub struct Record {
    pub place: Place,
    pub cells: Vec<Cell>,
}

impl Record {
    pub fn filled(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| cell.is_filled())
    }

    pub fn is_filled_at(&self, index: usize) -> bool {
        self.cells.get(index).is_some_and(Cell::is_filled)
    }

    pub fn fills_several(&self) -> bool {
        self.filled().nth(1).is_some()
    }

    /// The number of cells up to the last that is filled.
    pub fn width(&self) -> usize {
        let last = self.cells.iter().rposition(Cell::is_filled);
        last.map_or(0, |last| last + 1)
    }

    pub fn is_right_below(&self, above: &Self) -> bool {
        self.place.number() == above.place.number() + 1
    }

    pub fn names(&self) -> Names {
        Names::of_header(self.cells.iter().map(|cell| cell.text.clone()).collect())
    }
}
