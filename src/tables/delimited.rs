//! CSV and TSV: finds the separator, and checks that each row has the header's fields.

use super::header::{self, MAX_TITLE_ROWS};
use super::record::Record;
use super::row::{Sink, Wanted};
use super::splitter::Splitter;
use super::table::Table;
use super::text::Text;
use super::{grid, numbers};
use crate::base::text::count;
use crate::base::{Error, Result};
use std::cmp::Reverse;

const SEPARATORS: [char; 4] = [',', '\t', ';', '|'];

pub fn read(table: &Table, wanted: &Wanted, sink: &mut Sink) -> Result<Vec<String>> {
    let layout = Layout::find(table, wanted.columns)?;
    layout.header.names().require(wanted.columns, table.name)?;
    let usual = numbers::Usual::for_separator(layout.separator);
    grid::read(&layout.header, || layout.body(table), wanted, usual, sink)
}

/// The first rows, as one separator splits them.
struct Top {
    separator: Option<char>,
    records: Vec<Record>,
    /// What ended them early. The separator may just be the wrong one.
    error: Option<Error>,
}

impl Top {
    fn read(table: &Table, separator: Option<char>, first_line: u64) -> Result<Self> {
        let mut splitter = Splitter::open(table, separator, first_line)?;
        let mut top = Self {
            separator,
            records: Vec::new(),
            error: None,
        };
        while top.records.len() < MAX_TITLE_ROWS && top.error.is_none() {
            match splitter.next_record() {
                Ok(Some(record)) => top.records.push(record),
                Ok(None) => break,
                Err(error) => top.error = Some(error),
            }
        }
        Ok(top)
    }

    /// How many rows below this one have as many fields.
    fn agreeing(&self, index: usize) -> usize {
        let fields = self.records[index].cells.len();
        let below = self.records[index + 1..].iter();
        below.filter(|row| row.cells.len() == fields).count()
    }

    /// A header of several columns, unless this is one column whose lines hold the separator.
    fn guess_header(&self) -> Option<usize> {
        let index = header::guess_of_several(&self.records)?;
        if index == 0 {
            return Some(index);
        }

        let header = &self.records[index];
        let below = self.records.len() - index - 1;
        let continues_a_list = header.is_right_below(&self.records[index - 1])
            && header.cells.last().is_some_and(header::ends_a_sentence);
        let is_table = 3 * self.agreeing(index) > 2 * below
            && header::could_be_names(header)
            && !continues_a_list;
        if is_table { Some(index) } else { None }
    }
}

/// The separator that a line such as `sep=;` names for Excel.
fn declared_in(line: &str) -> Option<char> {
    let line = line.trim_matches([' ', '"']).to_ascii_lowercase();
    let mut characters = line.strip_prefix("sep=")?.chars();
    let separator = characters.next()?;
    if characters.any(char::is_alphanumeric) {
        return None;
    }
    Some(separator)
}

struct Layout {
    separator: Option<char>,
    header: Record,
    /// How many fields most rows have, with any trailing separators.
    usual_fields: usize,
    /// Whether some row leaves the last column empty.
    last_may_be_empty: bool,
}

impl Layout {
    fn find(table: &Table, columns: &[String]) -> Result<Self> {
        let declared = declared_in(&Text::open(table)?.next_line()?.unwrap_or_default());
        let first_line = if declared.is_some() { 2 } else { 1 };
        let mut tops = Vec::new();
        for separator in declared.into_iter().chain(SEPARATORS) {
            tops.push(Top::read(table, Some(separator), first_line)?);
        }
        let single = Top::read(table, None, first_line)?;

        let named = tops
            .iter()
            .filter_map(|top| Some((top, header::find(&top.records, columns)?)));
        let named = header::best(named, |&(top, index)| {
            let header = &top.records[index];
            let known = header.names().count_of(columns);
            (known, header.fills_several(), header.cells.len())
        });
        if let Some((top, index)) = named {
            return Ok(Self::new(top, index));
        }

        let guessed = tops
            .iter()
            .filter_map(|top| Some((top, top.guess_header()?)));
        if let Some((top, index)) = header::best(guessed, |&(top, index)| top.agreeing(index)) {
            return Ok(Self::new(top, index));
        }

        if let Some(error) = single.error {
            return Err(error);
        }
        let index = header::guess(&single.records).ok_or_else(|| table.no_rows())?;
        Ok(Self::new(&single, index))
    }

    fn new(top: &Top, index: usize) -> Self {
        let header = top.records[index].clone();
        let below = &top.records[index + 1..];
        let lengths: Vec<_> = below.iter().map(|row| row.cells.len()).collect();
        let usual_fields = header::best(lengths.iter().copied(), |&length| {
            let alike = lengths.iter().filter(|other| **other == length);
            (alike.count(), Reverse(length))
        });

        let is_one_column = header.cells.len() == 1;
        Self {
            separator: if is_one_column { None } else { top.separator },
            usual_fields: usual_fields.unwrap_or_default(),
            last_may_be_empty: below.iter().any(|row| row.width() < header.width()),
            header,
        }
    }

    /// The rows below the header.
    fn body(&self, table: &Table) -> Result<impl Iterator<Item = Result<Record>> + use<'_>> {
        let mut splitter = Splitter::open(table, self.separator, self.header.place.number())?;
        splitter.next_record()?;
        let records = std::iter::from_fn(move || splitter.next_record().transpose());
        Ok(records.map(|record| self.checked(record?)))
    }

    /// A separator in a value that has no quotes would move the values after it.
    fn checked(&self, record: Record) -> Result<Record> {
        let fields = record.cells.len();
        let header_fields = self.header.cells.len();
        let width = self.header.width();

        // A spreadsheet that has a note beside the table gives every row as many fields.
        let has_note = fields == header_fields && fields == self.usual_fields;
        let is_long = record.width() > width && !has_note;
        let may_have_moved = fields > header_fields.max(self.usual_fields)
            && record.width() == width
            && self.last_may_be_empty;
        if fields >= width && !is_long && !may_have_moved {
            return Ok(record);
        }

        let fields = count(fields, "field");
        let message = format!("this row has {fields}, and the header has {width}");
        let hint = "put quotes round a value that holds the separator or a line end, and give \
            each row a field for each column";
        Err(record.place.error(message).hint(hint))
    }
}
