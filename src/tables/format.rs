//! Tells a file's format from its name, and refuses a file that is plainly something else.

use super::table::{Table, unreadable};
use crate::base::Result;
use std::io::Read;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Delimited,
    Json,
    Parquet,
    Workbook,
}

const KNOWN: &str = ".csv, .tsv, .jsonl, .json, .parquet or .xlsx";

pub fn of(table: &Table) -> Result<Format> {
    let format = by_extension(table)?;
    if table.sheet.is_some() && format != Format::Workbook {
        let error = table.error("`sheet` is set, and only a workbook has sheets");
        return Err(error.hint("remove `sheet`"));
    }

    let mut start = Vec::new();
    let read = table.open()?.take(512).read_to_end(&mut start);
    read.map_err(|error| unreadable(table.name, error))?;
    if start.is_empty() {
        return Err(table.no_rows());
    }
    if let Some((what, hint)) = mismatch(&start, format) {
        return Err(table.error(format_args!("it is {what}")).hint(hint));
    }
    Ok(format)
}

fn by_extension(table: &Table) -> Result<Format> {
    let hint = match table.extension().as_str() {
        "csv" | "tsv" => return Ok(Format::Delimited),
        "json" | "jsonl" | "ndjson" => return Ok(Format::Json),
        "parquet" => return Ok(Format::Parquet),
        "xlsx" | "xlsm" => return Ok(Format::Workbook),
        "xls" | "xlsb" | "ods" | "numbers" => "save it as .xlsx or .csv".to_owned(),
        "gz" | "xz" | "zst" | "bz2" | "zip" => "unpack it first".to_owned(),
        _ => format!("its name must end in {KNOWN}"),
    };
    Err(table.error("mmbt does not read this format").hint(hint))
}

/// What the file is, and the way out, if its first bytes do not fit the format.
fn mismatch(start: &[u8], format: Format) -> Option<(&'static str, &'static str)> {
    let text = encoding_rs::UTF_8.decode(start).0;
    let text = text.trim_start().to_lowercase();
    let is_zip = start.starts_with(b"PK\x03\x04");
    let is_parquet = start.starts_with(b"PAR1\x15");

    if text.starts_with("version https://git-lfs") {
        let hint = "run `git lfs pull`, or download the file itself";
        Some(("a Git LFS pointer, and not the data", hint))
    } else if text.starts_with("<!doctype html") || text.starts_with("<html") {
        let hint = "use the address of the raw file, and check that it needs no login";
        Some(("an HTML page, and not the data", hint))
    } else if start.starts_with(b"\xd0\xcf\x11\xe0") {
        let hint = "save it as .xlsx with no password, or as .csv";
        Some(("an .xls workbook, or one with a password", hint))
    } else if start.starts_with(b"\x1f\x8b") {
        Some(("compressed with gzip", "unpack it first"))
    } else if is_zip && format != Format::Workbook {
        let hint = "end its name in .xlsx, or unpack it";
        Some(("a workbook or a zip archive", hint))
    } else if is_parquet && format != Format::Parquet {
        Some(("a Parquet file", "end its name in .parquet"))
    } else if !is_zip && format == Format::Workbook {
        let hint = "save it as .xlsx, or give it the extension of its format";
        Some(("not an xlsx workbook", hint))
    } else {
        None
    }
}
