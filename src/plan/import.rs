//! A campaign that was measured elsewhere, from its tables.

use super::rule_paths;
use super::table::marks::Numbers;
use super::table::{self, Row, tidy};
use crate::base::{Error, Result};
use crate::checks::Verdict;
use crate::engine::{Digest, Folder};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

pub const CELLS: &str = "cells.csv";
pub const CORRECTIONS: &str = "corrections.csv";
pub const EXTENDED: &str = "extended.csv";
pub const LICENCE: &str = "LICENSE";

const VERDICT_COLUMNS: [&str; 4] = ["family", "replicate", "raw_verdict", "corrected_verdict"];
const EXTENDED_COLUMNS: [&str; 4] = ["suite", "replicate", "status", "strict_pass"];
const NUMBERS: Numbers = Numbers {
    counts: &["replicate", "completion_tokens", "terminal_response_tokens"],
    measures: &["wall_s", "model_call_tps"],
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Import {
    pub model: Option<String>,
    pub suite: String,
    /// Rising. The last is the number of replicates.
    pub cohorts: Vec<u32>,
    pub tasks: BTreeSet<String>,
    pub credit: Option<String>,
    /// The tables and their licence, by the name that they are published under.
    pub files: BTreeMap<String, Digest>,
}

pub struct ImportedCell {
    pub raw: Verdict,
    pub corrected: Verdict,
    /// The corrected verdict is a pass on form alone.
    pub structural: bool,
    pub finish: Option<String>,
    pub wall_s: Option<f64>,
    pub completion_tokens: Option<u64>,
    pub tokens_per_s: Option<f64>,
    /// Why the verdict was corrected, and the digests that the source gives for that.
    pub correction: Option<(String, BTreeMap<String, String>)>,
    line: u64,
}

/// One attempt at a long task, as its authors audited it.
#[derive(Clone, Serialize, Deserialize)]
pub struct ExtendedRun {
    pub suite: String,
    pub replicate: u32,
    /// `valid`, `excluded` or `unaudited`.
    pub status: String,
    pub outcome: Option<String>,
    pub strict_pass: Option<bool>,
    pub shipped: Option<bool>,
    pub expected_verdict: Option<bool>,
    pub wall_s: Option<f64>,
    pub completion_tokens: Option<u64>,
    pub terminal_response_tokens: Option<u64>,
    pub defects: Option<String>,
}

pub struct Tables {
    /// By family and replicate.
    pub cells: BTreeMap<(String, u32), ImportedCell>,
    pub extended: Vec<ExtendedRun>,
}

/// A table's text, and the name by which a user knows its file.
pub type Source = (String, String);

impl Import {
    pub fn read_published(&self, folder: &Folder) -> Result<Tables> {
        let cells = self
            .read_table(folder, CELLS)?
            .ok_or_else(|| Error::failed("the plan names no table of cells"))?;
        let corrections = self.read_table(folder, CORRECTIONS)?;
        let extended = self.read_table(folder, EXTENDED)?;

        let tables = Tables::parse(&cells, corrections.as_ref(), extended.as_ref())?;
        tables.check_complete(self, &cells.1)?;
        Ok(tables)
    }

    fn read_table(&self, folder: &Folder, name: &str) -> Result<Option<Source>> {
        let Some(digest) = self.files.get(name) else {
            return Ok(None);
        };
        let file = rule_paths::path(*digest, name);
        let text = String::from_utf8_lossy(&folder.read_checked(&file, *digest)?).into_owned();
        Ok(Some((text, folder.shown(&file))))
    }
}

impl Tables {
    pub fn parse(
        cells: &Source,
        corrections: Option<&Source>,
        extended: Option<&Source>,
    ) -> Result<Self> {
        let mut tables = Self {
            cells: BTreeMap::new(),
            extended: Vec::new(),
        };
        tables.add_cells(cells)?;
        if let Some(corrections) = corrections {
            tables.add_corrections(corrections)?;
        }
        if let Some(extended) = extended {
            tables.add_extended(extended)?;
        }
        Ok(tables)
    }

    fn add_cells(&mut self, (text, file): &Source) -> Result<()> {
        for row in table::read(text, file, &VERDICT_COLUMNS)? {
            let (family, replicate) = name_and_replicate(&row, "family")?;
            let cell = cell_of(&row)?;
            if let Some(first) = self.cells.insert((family.clone(), replicate), cell) {
                let error = row.error(format_args!(
                    "the cell {family}/{replicate} is repeated from line {}",
                    first.line
                ));
                return Err(error.hint("keep one row for each cell"));
            }
        }
        Ok(())
    }

    fn add_extended(&mut self, (text, file): &Source) -> Result<()> {
        let mut counted = BTreeSet::new();
        for row in table::read(text, file, &EXTENDED_COLUMNS)? {
            let run = extended_run_of(&row)?;
            if run.status == "valid" && !counted.insert((run.suite.clone(), run.replicate)) {
                let error = row.error(format_args!(
                    "{}/{} has two valid runs",
                    run.suite, run.replicate
                ));
                return Err(error.hint("keep one, or mark the other `excluded`"));
            }
            self.extended.push(run);
        }

        self.extended.sort_by(|a, b| {
            (&a.suite, a.replicate, &a.status).cmp(&(&b.suite, b.replicate, &b.status))
        });
        Ok(())
    }

    fn add_corrections(&mut self, (text, file): &Source) -> Result<()> {
        for row in table::read(text, file, &[&VERDICT_COLUMNS[..], &["reason"]].concat())? {
            let place = name_and_replicate(&row, "family")?;
            let stated = cell_of(&row)?;
            let cell = self.cells.get_mut(&place).filter(|cell| {
                cell.raw == stated.raw
                    && cell.corrected == stated.corrected
                    && cell.correction.is_none()
            });
            let Some(cell) = cell else {
                let error = row.error(format_args!(
                    "the correction of {}/{} is repeated, or does not match the table of cells",
                    place.0, place.1
                ));
                return Err(error.hint("both tables must give the cell the same two verdicts"));
            };

            let bindings = row
                .values
                .iter()
                .filter(|(name, _)| name.ends_with("_sha256") || name.ends_with("_commits"))
                .map(|(name, value)| (name.to_string(), value.to_lowercase()))
                .collect();
            cell.correction = Some((row.required("reason")?.to_owned(), bindings));
        }

        for ((family, replicate), cell) in &self.cells {
            if cell.raw != cell.corrected && cell.correction.is_none() {
                let error = Error::bad_input(format!(
                    "{file}: the cell {family}/{replicate} was corrected, and has no row here"
                ));
                return Err(error.hint("add one, with its reason"));
            }
        }
        Ok(())
    }

    pub fn check_complete(&self, import: &Import, file: &str) -> Result<()> {
        let n = import.cohorts.last().copied().unwrap_or_default();
        if self.cells.is_empty() {
            return Err(
                Error::bad_input(format!("{file} has no rows")).hint("add one for each cell")
            );
        }

        for ((family, replicate), cell) in &self.cells {
            if *replicate > n || !import.tasks.contains(family) {
                let error = Error::bad_input(format!(
                    "{file}:{}: the cell {family}/{replicate} is outside the plan",
                    cell.line
                ));
                let hint = "add it to `import.cohorts` or `import.tasks`, or remove the row";
                return Err(error.hint(hint));
            }
        }

        for family in &import.tasks {
            for replicate in 1..=n {
                if !self.cells.contains_key(&(family.clone(), replicate)) {
                    let error = Error::bad_input(format!(
                        "{file}: the cell {family}/{replicate} is missing"
                    ));
                    return Err(error.hint(format!("every family needs the replicates 1 to {n}")));
                }
            }
        }
        Ok(())
    }
}

/// The text to publish for one of `CELLS`, `CORRECTIONS` and `EXTENDED`.
pub fn tidied(table: &str, (text, file): &Source) -> Result<String> {
    let columns = if table == EXTENDED {
        EXTENDED_COLUMNS
    } else {
        VERDICT_COLUMNS
    };
    let [name_column, _, verdict_column, _] = columns;
    let rows = table::read(text, file, &columns)?;

    // A task may well be called `sum`. Its rows have a replicate, and a word for a verdict or else
    // nothing.
    let with_a_first: BTreeSet<_> = rows
        .iter()
        .filter(|row| row.text("replicate") == Some("1"))
        .map(|row| word(row, name_column))
        .collect();
    let is_cell = |row: &Row| {
        let has_verdict = match row.text(verdict_column) {
            Some(verdict) => !verdict.starts_with(|c: char| c.is_ascii_digit()),
            None => with_a_first.contains(&word(row, name_column)),
        };
        has_verdict && row.text("replicate").is_some()
    };

    let (summaries, kept): (Vec<_>, Vec<_>) = rows
        .into_iter()
        .partition(|row| row.looks_like_summary(name_column) && !is_cell(row));
    tidy::rewrite(text, &kept, &summaries, NUMBERS)
}

fn name_and_replicate(row: &Row, name_column: &str) -> Result<(String, u32)> {
    let replicate = row
        .whole_number("replicate")?
        .filter(|number| (1..=super::MAX_REPLICATES.into()).contains(number));
    let replicate = replicate.ok_or_else(|| {
        row.unexpected(
            "replicate",
            &format!("a whole number from 1 to {}", super::MAX_REPLICATES),
        )
    })?;
    Ok((row.required(name_column)?.to_lowercase(), replicate as u32))
}

fn word(row: &Row, column: &str) -> Option<String> {
    row.text(column)
        .map(|typed| typed.to_lowercase().replace(' ', "_"))
}

fn verdict_of(row: &Row, column: &str) -> Result<Verdict> {
    match word(row, column).as_deref() {
        Some("pass" | "structural_pass") => Ok(Verdict::Pass),
        Some("fail" | "structural_fail" | "missing_output" | "invalid_json") => Ok(Verdict::Fail),
        None | Some("grader_failed" | "unscored") => Ok(Verdict::Unscored),
        Some(_) => Err(row.unexpected(
            column,
            "PASS, STRUCTURAL_PASS, FAIL, STRUCTURAL_FAIL, MISSING_OUTPUT, INVALID_JSON, \
             GRADER_FAILED or empty",
        )),
    }
}

fn cell_of(row: &Row) -> Result<ImportedCell> {
    let finish = word(row, "finish_reason").map(|reason| match reason.as_str() {
        "done_signal" => "done".to_owned(),
        "model_stopped" => "stopped".to_owned(),
        _ => reason,
    });
    Ok(ImportedCell {
        raw: verdict_of(row, "raw_verdict")?,
        corrected: verdict_of(row, "corrected_verdict")?,
        structural: word(row, "corrected_verdict").as_deref() == Some("structural_pass"),
        finish,
        wall_s: row.number("wall_s")?,
        completion_tokens: row.whole_number("completion_tokens")?,
        tokens_per_s: row.number("model_call_tps")?,
        correction: None,
        line: row.line,
    })
}

fn extended_run_of(row: &Row) -> Result<ExtendedRun> {
    let (suite, replicate) = name_and_replicate(row, "suite")?;
    let status = word(row, "status").unwrap_or("unaudited".to_owned());
    if !["valid", "excluded", "unaudited"].contains(&status.as_str()) {
        return Err(row.unexpected("status", "valid, excluded or empty"));
    }
    Ok(ExtendedRun {
        suite,
        replicate,
        status,
        outcome: word(row, "outcome"),
        strict_pass: row.truth("strict_pass")?,
        shipped: row.truth("shipped")?,
        expected_verdict: word(row, "expected_disposition")
            .map(|expected| word(row, "disposition") == Some(expected)),
        wall_s: row.number("wall_s")?,
        completion_tokens: row.whole_number("completion_tokens")?,
        terminal_response_tokens: row.whole_number("terminal_response_tokens")?,
        defects: row.text("defects").map(str::to_owned),
    })
}
