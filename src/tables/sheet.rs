//! Reads a workbook's sheets into records, cell by cell, whatever size a sheet claims to have.

use super::contain::contain;
use super::record::{Cell, CellKind, Record};
use super::row::{Place, Position};
use super::stored::cell_of;
use super::table::Table;
use crate::base::Result;
use calamine::{DataRef, Dimensions, Reader, SheetType, Xlsx};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, Read};
use std::sync::Arc;

const MAX_COLUMNS: u32 = 16_384;

/// The most memory that the cells of all sheets may take.
const MAX_BYTES: usize = 512 << 20;

/// A row and a column, from 0.
type Address = (u32, u32);

pub struct Workbook<'a> {
    table: &'a Table<'a>,
    xlsx: Xlsx<BufReader<File>>,
    /// Whether the program that wrote it asks for its formulas to be calculated.
    awaits_calculation: bool,
    bytes: usize,
}

impl<'a> Workbook<'a> {
    pub fn open(table: &'a Table) -> Result<Self> {
        let file = BufReader::new(table.open()?);
        Ok(Self {
            table,
            xlsx: contain(table, || Xlsx::new(file))?,
            awaits_calculation: awaits_calculation(table.open()?).unwrap_or_default(),
            bytes: 0,
        })
    }

    pub fn sheets(&self) -> Vec<calamine::Sheet> {
        let mut sheets = self.xlsx.sheets_metadata().to_vec();
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets
    }

    pub fn records(&mut self, sheet: &str) -> Result<Vec<Record>> {
        let mut rows = self.rows(sheet)?;
        let merged = contain(self.table, || self.xlsx.merge_cells_by_sheet_name(sheet))?;
        for range in merged {
            self.fill_down(&mut rows, range)?;
        }

        let file: Arc<str> = if self.sheets().len() > 1 {
            format!("{}, sheet {sheet}", self.table.name).into()
        } else {
            self.table.name.into()
        };
        let mut records = Vec::new();
        for (row, cells) in rows {
            let place = Place::new(&file, Position::Row(u64::from(row) + 1));
            records.push(Record { place, cells });
        }
        Ok(records)
    }

    /// Those that have a filled cell.
    fn rows(&mut self, sheet: &str) -> Result<BTreeMap<u32, Vec<Cell>>> {
        let table = self.table;
        let uncalculated = self.uncalculated(sheet)?;
        let xlsx = &mut self.xlsx;
        let mut reader = contain(table, || xlsx.worksheet_cells_reader(sheet))?;

        let mut rows = BTreeMap::new();
        while let Some((stored, style)) = contain(table, || reader.next_cell_with_style_id())? {
            let (row, column) = stored.get_position();
            let style = reader.styles().get(style);
            let format = style.and_then(|style| style.number_format.as_ref());
            let format = format.map_or("", |format| &format.format_code);
            let mut cell = cell_of(stored.get_value(), format);
            if uncalculated.contains(&(row, column)) {
                cell = Cell {
                    text: String::new(),
                    kind: CellKind::Uncalculated,
                };
            }

            if cell.is_filled() {
                self.bytes += put(rows.entry(row).or_default(), column, cell, table)?;
                check_size(table, self.bytes)?;
            }
        }
        Ok(rows)
    }

    /// Libraries that write formulas store no value for them, or store 0 for each.
    fn uncalculated(&mut self, sheet: &str) -> Result<BTreeSet<Address>> {
        let table = self.table;
        let xlsx = &mut self.xlsx;
        let mut reader = contain(table, || xlsx.worksheet_cells_reader(sheet))?;

        let mut empty = BTreeSet::new();
        let mut zeros = BTreeSet::new();
        let mut has_values = false;
        while let Some(cell) = contain(table, || reader.next_cell_with_formula_metadata())? {
            if cell.formula.is_none() {
                continue;
            }
            if cell.value == DataRef::Empty {
                empty.insert(cell.pos);
            } else if cell.value == DataRef::Float(0.0) {
                zeros.insert(cell.pos);
            } else {
                has_values = true;
            }
        }

        if self.awaits_calculation && !has_values {
            empty.append(&mut zeros);
        }
        Ok(empty)
    }

    /// A cell that is merged over several rows belongs to each of them.
    fn fill_down(&mut self, rows: &mut BTreeMap<u32, Vec<Cell>>, range: Dimensions) -> Result<()> {
        let (first_row, column) = range.start;
        let first = rows.get(&first_row);
        let Some(cell) = first.and_then(|cells| cells.get(column as usize)).cloned() else {
            return Ok(());
        };
        if !cell.is_filled() {
            return Ok(());
        }
        for (_, cells) in rows.range_mut(first_row..=range.end.0.max(first_row)) {
            self.bytes += put(cells, column, cell.clone(), self.table)?;
            check_size(self.table, self.bytes)?;
        }
        Ok(())
    }
}

/// Returns the bytes that the row grew by.
fn put(cells: &mut Vec<Cell>, column: u32, cell: Cell, table: &Table) -> Result<usize> {
    if column >= MAX_COLUMNS {
        return Err(table.damaged("a cell is beyond the last column"));
    }
    let column = column as usize;
    let added = (column + 1).saturating_sub(cells.len());
    let bytes = added * size_of::<Cell>() + cell.text.len();
    cells.resize(cells.len() + added, Cell::default());
    cells[column] = cell;
    Ok(bytes)
}

fn check_size(table: &Table, bytes: usize) -> Result<()> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    let limit = MAX_BYTES >> 20;
    let error = table.error(format_args!("its cells are over the limit of {limit} MiB"));
    Err(error.hint("set `sheet`, or save the table as CSV"))
}

/// calamine does not give this setting.
fn awaits_calculation(file: File) -> Option<bool> {
    let mut package = zip::ZipArchive::new(BufReader::new(file)).ok()?;
    let part = package.by_name("xl/workbook.xml").ok()?;
    let mut xml = String::new();
    part.take(1 << 20).read_to_string(&mut xml).ok()?;
    Some(xml.contains(r#"fullCalcOnLoad="1""#))
}
