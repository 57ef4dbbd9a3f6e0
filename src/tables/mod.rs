//! Reads a data set's file: CSV, TSV, JSONL, JSON, Parquet or xlsx.

mod columns;
mod contain;
mod delimited;
mod format;
mod grid;
pub mod header;
mod json;
mod json_scanner;
pub mod marks;
mod numbers;
mod parquet;
mod record;
mod row;
mod sheet;
mod splitter;
mod stored;
mod table;
#[cfg(test)]
mod tests;
mod text;
pub mod totals;
mod workbook;

pub use columns::identifier;
pub use row::{Place, Row, Wanted};
pub use table::Table;

use crate::base::Result;
use format::Format;
use row::Sink;

impl Table<'_> {
    /// Gives each row to `each`, in order. An error can come after some rows were given.
    pub fn read(&self, wanted: &Wanted, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        self.read_into(wanted, Sink::new(each, usize::MAX))?;
        Ok(())
    }

    /// The columns, as a template spells them, and the first rows.
    pub fn sample(&self, rows: usize) -> Result<(Vec<String>, Vec<Row>)> {
        let everything = Wanted {
            columns: &[],
            optional: &[],
            numeric: &[],
            keep_others: true,
        };
        let mut first = Vec::new();
        let mut keep = |row| {
            first.push(row);
            Ok(())
        };
        let columns = self.read_into(&everything, Sink::new(&mut keep, rows.max(1)))?;
        first.truncate(rows);
        Ok((columns, first))
    }

    /// Returns the keys of the rows, in the file's order.
    fn read_into(&self, wanted: &Wanted, mut sink: Sink) -> Result<Vec<String>> {
        let keys = match format::of(self)? {
            Format::Delimited => delimited::read(self, wanted, &mut sink)?,
            Format::Json => json::read(self, wanted, &mut sink)?,
            Format::Parquet => parquet::read(self, wanted, &mut sink)?,
            Format::Workbook => workbook::read(self, wanted, &mut sink)?,
        };
        if sink.is_empty() {
            return Err(self.no_rows());
        }
        Ok(keys)
    }
}
