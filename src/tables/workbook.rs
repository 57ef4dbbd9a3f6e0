//! xlsx: chooses the sheet that holds the table.

use super::grid;
use super::header::{self, MAX_TITLE_ROWS};
use super::numbers::Usual;
use super::record::Record;
use super::row::{Sink, Wanted};
use super::sheet::Workbook;
use super::table::Table;
use crate::base::Result;
use crate::base::text::{one_line, suggest};
use calamine::SheetVisible;

pub fn read(table: &Table, wanted: &Wanted, sink: &mut Sink) -> Result<Vec<String>> {
    let mut workbook = Workbook::open(table)?;
    let mut sheets = Vec::new();
    for sheet in candidates(table, workbook.sheets())? {
        let mut body = workbook.records(&sheet.name)?;
        let top = &body[..body.len().min(MAX_TITLE_ROWS)];
        let index = header::find(top, wanted.columns).or_else(|| header::guess(top));
        let header = index.and_then(|index| body.drain(..=index).next_back());
        if let Some(header) = header {
            sheets.push(Sheet {
                name: sheet.name,
                is_visible: sheet.visible == SheetVisible::Visible,
                header,
                body,
            });
        }
    }

    let sheet = choose(table, &sheets, wanted.columns)?;
    let body = || Ok(sheet.body.iter().cloned().map(Ok));
    grid::read(&sheet.header, body, wanted, Usual::Point, sink)
}

struct Sheet {
    name: String,
    is_visible: bool,
    header: Record,
    body: Vec<Record>,
}

fn candidates(table: &Table, sheets: Vec<calamine::Sheet>) -> Result<Vec<calamine::Sheet>> {
    let Some(name) = table.sheet else {
        return Ok(sheets);
    };
    // Excel allows no two names that differ only in case.
    let lowercase = name.trim().to_lowercase();
    let alike = sheets
        .iter()
        .filter(|sheet| sheet.name.trim().to_lowercase() == lowercase);
    if let Some(sheet) = header::best(alike, |sheet| sheet.name == name) {
        return Ok(vec![sheet.clone()]);
    }

    let hint = suggest(name, sheets.iter().map(|sheet| sheet.name.as_str()));
    let error = table.error(format_args!("it has no sheet `{name}`"));
    Err(error.hint(one_line(&hint)))
}

/// The sheet that has the columns. If none is named, they are those of the largest table.
fn choose<'a>(table: &Table, sheets: &'a [Sheet], columns: &[String]) -> Result<&'a Sheet> {
    let chosen = header::best(sheets, |sheet| {
        let known = sheet.header.names().count_of(columns);
        let size = sheet.header.filled().count() * sheet.body.len();
        let is_wide = sheet.header.fills_several();
        (known, size > 0, sheet.is_visible, is_wide, size)
    });
    let chosen = chosen.ok_or_else(|| table.no_rows())?;
    let names = chosen.header.names();
    names.require(columns, &chosen.header.place.file)?;

    let its_own = names.spellings();
    let columns = if columns.is_empty() {
        &its_own
    } else {
        columns
    };
    let mut alike = Vec::new();
    for sheet in sheets {
        let has_columns = sheet.header.names().count_of(columns) == columns.len();
        if has_columns && sheet.is_visible == chosen.is_visible && !sheet.body.is_empty() {
            alike.push(sheet.name.as_str());
        }
    }
    if alike.len() > 1 {
        let alike = one_line(&alike.join(", "));
        let error = table.error(format_args!("several sheets have the columns: {alike}"));
        return Err(error.hint("set `sheet` to one of them"));
    }
    Ok(chosen)
}
