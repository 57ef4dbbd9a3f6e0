//! Makes rows from the records below a header, for text files and sheets alike.

use super::columns::{Column, normal};
use super::numbers::{Conventions, Usual};
use super::record::{Cell, CellKind, Record};
use super::row::{Place, Sink, Wanted};
use super::totals::looks_like_totals;
use crate::base::Result;
use crate::base::text::printable;
use serde_json::Map;
use std::collections::BTreeSet;

/// `body` gives the records, and is called twice if some columns are numeric. Returns the keys.
pub fn read<Records: Iterator<Item = Result<Record>>>(
    header: &Record,
    body: impl Fn() -> Result<Records>,
    wanted: &Wanted,
    usual: Usual,
    sink: &mut Sink,
) -> Result<Vec<String>> {
    let columns = header.names().select(wanted, &header.place)?;
    let mut grid = Grid {
        header,
        names: header.filled().map(|cell| normal(&cell.text)).collect(),
        columns,
        numeric: wanted.numeric,
        conventions: Conventions::new(usual),
    };
    if !wanted.numeric.is_empty() {
        for record in body()? {
            grid.learn(&record?);
        }
    }

    // Each record waits for the next, since the last may be a row of totals.
    let mut above = None;
    let mut is_totals = false;
    for record in body()? {
        let record = record?;
        if grid.repeats_header(&record)? {
            continue;
        }
        if let Some(above) = above {
            is_totals = looks_like_totals(&record, &above);
            grid.push(above, sink)?;
        } else if looks_like_units(&record, header) {
            let error = record.place.error("this looks like a row of units");
            return Err(error.hint("remove it, or move it down if it is an item"));
        }
        above = Some(record);
        if sink.is_full() {
            break;
        }
    }

    if let Some(last) = above
        && !sink.is_full()
    {
        if is_totals {
            let error = last.place.error("this looks like a row of totals");
            return Err(error.hint("remove it, or move it up if it is an item"));
        }
        grid.push(last, sink)?;
    }
    Ok(grid.columns.into_iter().map(|column| column.key).collect())
}

/// As in `(kg)`, `[s]` or `-`, below some of the names.
fn looks_like_units(record: &Record, header: &Record) -> bool {
    let are_units = record.filled().all(|cell| {
        let is_bracketed = cell.text.starts_with(['(', '[']) && cell.text.ends_with([')', ']']);
        cell.text == "-" || (is_bracketed && !cell.text.contains(char::is_numeric))
    });
    are_units && record.filled().count() < header.filled().count()
}

struct Grid<'a> {
    header: &'a Record,
    /// The header's, in their normal form.
    names: BTreeSet<String>,
    columns: Vec<Column>,
    numeric: &'a [String],
    conventions: Conventions,
}

impl Grid<'_> {
    fn learn(&mut self, record: &Record) {
        for column in &self.columns {
            if self.numeric.contains(&column.key)
                && let Some(cell) = record.cells.get(column.index)
                && cell.kind == CellKind::Typed
            {
                self.conventions.learn(column.index, &cell.text);
            }
        }
    }

    /// As where files were joined. It is an error if the columns come in another order.
    fn repeats_header(&self, record: &Record) -> Result<bool> {
        let names = record.filled().map(|cell| normal(&cell.text));
        let names = names.take_while(|name| self.names.contains(name));
        let names: Vec<_> = names.collect();
        let is_header = names.len() == record.filled().count()
            && BTreeSet::from_iter(&names).len() == self.names.len()
            && names.iter().any(|name| !name.is_empty());
        if !is_header {
            return Ok(false);
        }

        let mut pairs = record.cells.iter().zip(&self.header.cells);
        if pairs.all(|(cell, name)| normal(&cell.text) == normal(&name.text)) {
            return Ok(true);
        }
        let message = "this row repeats the header, with the columns in other places";
        let error = record.place.error(message);
        Err(error.hint("give the rows below it the columns of the first header, and remove it"))
    }

    fn push(&self, record: Record, sink: &mut Sink) -> Result<()> {
        let mut values = Map::new();
        for column in &self.columns {
            let text = match record.cells.get(column.index) {
                Some(cell) => self.text(cell, column, &record.place)?,
                None => String::new(),
            };
            values.insert(column.key.clone(), text.into());
        }
        sink.push(record.place, values)
    }

    fn text(&self, cell: &Cell, column: &Column, place: &Place) -> Result<String> {
        let key = &column.key;
        match cell.kind {
            CellKind::Error if column.is_wanted => {
                let shown = printable(&cell.text);
                let error = place.error(format_args!("{key} is the error `{shown}`"));
                Err(error.hint("mend its formula, or type the value"))
            }
            CellKind::Uncalculated if column.is_wanted => {
                let message = format!("{key} is a formula that was never calculated");
                let hint = "recalculate the workbook in a spreadsheet program, and save it";
                Err(place.error(message).hint(hint))
            }
            CellKind::Typed if self.numeric.contains(key) => {
                self.conventions.plain(&cell.text, column.index, key, place)
            }
            _ => Ok(cell.text.clone()),
        }
    }
}
