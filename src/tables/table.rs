//! A data set's file, and the errors that concern the whole of it.

use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result, files};
use std::fmt::Display;
use std::fs::File;
use std::path::Path;

pub struct Table<'a> {
    pub path: &'a Path,
    /// Shown in errors. Its extension gives the format, since `path` may have none.
    pub name: &'a str,
    /// For a workbook. By default, the sheet that has the wanted columns.
    pub sheet: Option<&'a str>,
}

impl Table<'_> {
    pub(super) fn extension(&self) -> String {
        let extension = Path::new(self.name).extension().unwrap_or_default();
        extension.to_string_lossy().to_lowercase()
    }

    pub(super) fn open(&self) -> Result<File> {
        files::open_regular(self.path).map_err(|error| unreadable(self.name, error))
    }

    pub(super) fn error(&self, message: impl Display) -> Error {
        Error::bad_input(format!("{}: {message}", self.name))
    }

    pub(super) fn no_rows(&self) -> Error {
        self.error("it has no rows")
            .hint("give it a row for each item")
    }

    pub(super) fn damaged(&self, cause: impl Display) -> Error {
        let cause = shorten(&one_line(&cause.to_string()), 200);
        self.error(format_args!("it is damaged or cut short ({cause})"))
            .hint("save it or download it again")
    }
}

pub fn unreadable(name: &str, error: std::io::Error) -> Error {
    Error::bad_input(format!("cannot read {name}: {error}"))
}
