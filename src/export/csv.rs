//! Tables for spreadsheets and data frames. An unknown figure is an empty field.

use super::source::evidence_name;
use crate::base::text::one_line;
use crate::base::{Error, Result};
use crate::results::comparison::{Comparison, Factor, Pair, SuiteComparison, Tally};
use crate::results::scorecard::{CellScore, Scorecard};
use crate::stats::paired::Paired;
use serde_json::{Value as Json, json};
use std::collections::HashMap;

/// With their full-width forms, which spreadsheets in East Asian locales also take.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Many locales split at `;` whatever the quotes say, so what follows one may be a cell too.
fn defused(text: &str) -> String {
    let mut parts = Vec::new();
    for part in one_line(text).split(';') {
        let start = part.trim_start_matches([' ', '"']);
        let guard = if start.starts_with(FORMULA_STARTS) {
            "'"
        } else {
            ""
        };
        parts.push(format!("{guard}{part}"));
    }
    parts.join(";")
}

fn field(value: Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => defused(&text),
        figure => figure.to_string(),
    }
}

type Column<'a, Row> = (&'static str, &'a dyn Fn(&Row) -> Json);

fn table<'a, Row: 'a>(
    columns: &[Column<Row>],
    rows: impl IntoIterator<Item = &'a Row>,
) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer
        .write_record(columns.iter().map(|(name, _)| name))
        .map_err(Error::failed)?;
    for row in rows {
        writer
            .write_record(columns.iter().map(|(_, of)| field(of(row))))
            .map_err(Error::failed)?;
    }
    String::from_utf8(writer.into_inner().map_err(Error::failed)?).map_err(Error::failed)
}

pub fn of_campaign(card: &Scorecard) -> Result<String> {
    let corrections: HashMap<_, _> = card
        .corrected_cells
        .iter()
        .map(|change| (&change.cell, &change.reason))
        .collect();
    let is_amended = card.cells.iter().any(|cell| cell.frozen.is_some());
    let columns: &[Column<CellScore>] = &[
        ("campaign", &|_| json!(card.campaign)),
        ("evidence", &|_| json!(evidence_name(card.evidence))),
        ("model", &|_| json!(card.model)),
        ("suite", &|cell| json!(cell.suite)),
        ("task", &|cell| json!(cell.task)),
        ("replicate", &|cell| json!(cell.replicate)),
        ("raw", &|cell| json!(cell.raw)),
        ("corrected", &|cell| json!(cell.corrected)),
        ("frozen", &|cell| {
            if is_amended {
                json!(cell.frozen.unwrap_or(cell.raw))
            } else {
                Json::Null
            }
        }),
        ("structural", &|cell| json!(cell.structural)),
        ("finish", &|cell| json!(cell.finish)),
        ("shipped", &|cell| json!(cell.shipped)),
        ("evidence_intact", &|cell| json!(cell.evidence_intact)),
        ("class", &|cell| json!(cell.class)),
        ("wall_s", &|cell| json!(cell.wall_s)),
        ("completion_tokens", &|cell| json!(cell.completion_tokens)),
        ("tokens_estimated", &|cell| {
            json!(
                cell.provenance
                    .attempt
                    .as_ref()
                    .map(|_| cell.provenance.tokens_estimated)
            )
        }),
        ("tokens_per_s", &|cell| json!(cell.tokens_per_s)),
        ("joules", &|cell| {
            json!(cell.energy.as_ref().and_then(|energy| energy.joules))
        }),
        ("same_as", &|cell| json!(cell.same_as)),
        ("reason", &|cell| json!(cell.reason)),
        ("correction", &|cell| {
            if cell.raw == cell.corrected {
                Json::Null
            } else {
                json!(corrections.get(&cell.id()))
            }
        }),
        ("attempt", &|cell| json!(cell.provenance.attempt)),
        ("tested", &|cell| json!(cell.provenance.tested)),
    ];
    table(columns, &card.cells)
}

struct PairRow<'a> {
    suite: &'a SuiteComparison,
    pair: &'a Pair,
}

fn evidence(comparison: &Comparison, name: &str) -> Json {
    let arm = comparison.arms.iter().find(|arm| arm.name == name);
    json!(arm.map(|arm| evidence_name(arm.evidence)))
}

fn tally<'a>(row: &PairRow<'a>, arm: &str) -> Option<&'a Tally> {
    let mut standings = row.suite.standings.iter();
    standings
        .find(|standing| standing.arm == arm)?
        .tally
        .as_ref()
}

fn factors(factors: &[Factor]) -> Json {
    let names: Vec<_> = factors.iter().map(|factor| factor.name()).collect();
    json!(names.join(" "))
}

fn paired(row: &PairRow, figure: fn(&Paired) -> Json) -> Json {
    row.pair.paired.as_ref().map(figure).unwrap_or_default()
}

pub fn of_comparison(comparison: &Comparison) -> Result<String> {
    let columns: &[Column<PairRow>] = &[
        ("comparison", &|_| json!(comparison.comparison)),
        ("suite", &|row| json!(row.suite.suite)),
        ("n", &|row| json!(row.suite.n)),
        ("score", &|_| json!(comparison.score)),
        ("grader", &|_| json!(comparison.grader)),
        ("label", &|row| json!(row.pair.label)),
        ("obstacle", &|row| json!(row.pair.obstacle)),
        ("first", &|row| json!(row.pair.first)),
        ("first_evidence", &|row| {
            evidence(comparison, &row.pair.first)
        }),
        ("first_passes", &|row| {
            json!(tally(row, &row.pair.first).map(|tally| tally.passes))
        }),
        ("first_cells", &|row| {
            json!(tally(row, &row.pair.first).map(|tally| tally.cells))
        }),
        ("second", &|row| json!(row.pair.second)),
        ("second_evidence", &|row| {
            evidence(comparison, &row.pair.second)
        }),
        ("second_passes", &|row| {
            json!(tally(row, &row.pair.second).map(|tally| tally.passes))
        }),
        ("second_cells", &|row| {
            json!(tally(row, &row.pair.second).map(|tally| tally.cells))
        }),
        ("families", &|row| json!(row.suite.families.len())),
        ("difference", &|row| {
            paired(row, |test| json!(test.difference))
        }),
        ("se", &|row| paired(row, |test| json!(test.se))),
        ("ci95_low", &|row| {
            paired(row, |test| json!(test.ci95.map(|[low, _]| low)))
        }),
        ("ci95_high", &|row| {
            paired(row, |test| json!(test.ci95.map(|[_, high]| high)))
        }),
        ("p", &|row| paired(row, |test| json!(test.p))),
        ("adjusted_p", &|row| json!(row.pair.adjusted_p)),
        ("better", &|row| json!(row.pair.better)),
        ("differing", &|row| factors(&row.pair.differing)),
        ("unknown", &|row| factors(&row.pair.unknown)),
        ("same_tasks", &|_| json!(comparison.same_tasks)),
    ];
    let rows = comparison
        .suites
        .iter()
        .flat_map(|suite| suite.pairs.iter().map(move |pair| PairRow { suite, pair }));
    table(columns, &rows.collect::<Vec<_>>())
}
