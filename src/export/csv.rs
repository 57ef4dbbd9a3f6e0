//! Tables for spreadsheets and data frames. An unknown figure is an empty field.

use super::items::{self, ItemReader};
use super::source::{Campaign, evidence_name};
use crate::base::text::{one_line, printable, shorten};
use crate::base::{Error, Result};
use crate::plan::compare::ScoreKind;
use crate::results::comparison::{Comparison, Factor, Pair, SuiteComparison, Tally};
use crate::results::scorecard::CellScore;
use crate::stats::paired::Paired;
use serde_json::{Value as Json, json};
use std::collections::HashMap;

/// With their full-width forms, which spreadsheets in East Asian locales also take.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

const MAX_ANSWER_CHARS: usize = 500;
/// Of a long prompt's start, and of its end. Either may be the same for every item.
const PROMPT_CHARS: [usize; 2] = [150, 100];

/// Many locales split at `;` whatever the quotes say, so what follows one may be a cell too.
fn defused(line: &str) -> String {
    let mut parts = Vec::new();
    for part in line.split(';') {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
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
        Json::String(text) => defused(&one_line(&text)),
        figure => figure.to_string(),
    }
}

/// Such as `-3`, `-1,234.5`, `-2e-3` or `-40%`.
fn is_negative_number(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('-') else {
        return false;
    };
    let digits = rest.strip_suffix('%').unwrap_or(rest).replace(',', "");
    digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') && digits.parse::<f64>().is_ok()
}

/// An item's text is matched with the user's own table, so it changes only where it must.
fn field_of_item(value: Json) -> String {
    let breaks_line = |c: char| c.is_control() || ['\u{2028}', '\u{2029}'].contains(&c);
    match value {
        Json::String(text) if is_negative_number(&text) => text,
        Json::String(text) if !text.contains(breaks_line) => defused(&printable(&text)),
        value => field(value),
    }
}

type Column<'a, Row> = (&'static str, &'a dyn Fn(&Row) -> Json);

fn table<Row>(
    columns: &[Column<Row>],
    rows: impl Iterator<Item = Row>,
    is_item: impl Fn(&Row) -> bool,
) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer
        .write_record(columns.iter().map(|(name, _)| name))
        .map_err(Error::failed)?;
    for row in rows {
        let written = if is_item(&row) { field_of_item } else { field };
        writer
            .write_record(columns.iter().map(|(_, of)| written(of(&row))))
            .map_err(Error::failed)?;
    }
    String::from_utf8(writer.into_inner().map_err(Error::failed)?).map_err(Error::failed)
}

/// All are absent for a task's cell.
#[derive(Clone, Default)]
struct ItemTexts {
    extracted: Option<String>,
    answer: Option<String>,
    prompt: Option<String>,
}

struct CellRow<'a> {
    cell: &'a CellScore,
    texts: ItemTexts,
}

fn without_its_middle(prompt: &str) -> String {
    let [first, last] = PROMPT_CHARS;
    let length = prompt.chars().count();
    if length <= first + last {
        return prompt.to_owned();
    }
    let end: String = prompt.chars().skip(length - last).collect();
    shorten(prompt, first) + &end
}

/// In the order of the scorecard's cells.
fn item_texts(campaign: &Campaign) -> Result<Vec<ItemTexts>> {
    let mut texts = vec![ItemTexts::default(); campaign.card.cells.len()];
    let mut reader = ItemReader::new(campaign, ScoreKind::Corrected)?;
    for (position, cell) in items::by_batch(campaign) {
        let item = reader.read(cell)?;
        let answer = item.answer_text();
        texts[position] = ItemTexts {
            answer: answer.map(|answer| shorten(&answer, MAX_ANSWER_CHARS)),
            prompt: Some(without_its_middle(item.case.question.prompt())),
            extracted: item.grade.extracted,
        };
    }
    Ok(texts)
}

pub fn of_campaign(campaign: &Campaign) -> Result<String> {
    let card = &campaign.card;
    let corrections: HashMap<_, _> = card
        .corrected_cells
        .iter()
        .map(|change| (&change.cell, &change.reason))
        .collect();
    let is_amended = card.cells.iter().any(|cell| cell.frozen.is_some());
    let columns: &[Column<CellRow>] = &[
        ("campaign", &|_| json!(card.campaign)),
        ("evidence", &|_| json!(evidence_name(card.evidence))),
        ("model", &|_| json!(card.model)),
        ("suite", &|row| json!(row.cell.suite)),
        ("task", &|row| json!(row.cell.task)),
        ("replicate", &|row| json!(row.cell.replicate)),
        ("raw", &|row| json!(row.cell.raw)),
        ("corrected", &|row| json!(row.cell.corrected)),
        ("frozen", &|row| {
            if is_amended {
                json!(row.cell.frozen.unwrap_or(row.cell.raw))
            } else {
                Json::Null
            }
        }),
        ("structural", &|row| json!(row.cell.structural)),
        ("finish", &|row| json!(row.cell.finish)),
        ("shipped", &|row| json!(row.cell.shipped)),
        ("evidence_intact", &|row| json!(row.cell.evidence_intact)),
        ("class", &|row| json!(row.cell.class)),
        ("wall_s", &|row| json!(row.cell.wall_s)),
        ("completion_tokens", &|row| {
            json!(row.cell.completion_tokens)
        }),
        ("tokens_estimated", &|row| {
            json!(
                row.cell
                    .provenance
                    .attempt
                    .as_ref()
                    .map(|_| row.cell.provenance.tokens_estimated)
            )
        }),
        ("tokens_per_s", &|row| json!(row.cell.tokens_per_s)),
        ("joules", &|row| {
            json!(row.cell.energy.as_ref().and_then(|energy| energy.joules))
        }),
        ("same_as", &|row| json!(row.cell.same_as)),
        ("reason", &|row| json!(row.cell.reason)),
        ("correction", &|row| {
            if row.cell.raw == row.cell.corrected {
                Json::Null
            } else {
                json!(corrections.get(&row.cell.id()))
            }
        }),
        ("attempt", &|row| json!(row.cell.provenance.attempt)),
        ("tested", &|row| json!(row.cell.provenance.tested)),
        ("score", &|row| json!(row.cell.numeric.score)),
        ("group", &|row| {
            json!(row.cell.item.as_ref().map(|item| &item.group))
        }),
        ("no_answer", &|row| {
            json!(row.cell.item.as_ref().map(|item| item.no_answer))
        }),
        ("extracted", &|row| json!(row.texts.extracted)),
        ("answer", &|row| json!(row.texts.answer)),
        ("prompt", &|row| json!(row.texts.prompt)),
    ];
    let rows = card.cells.iter().zip(item_texts(campaign)?);
    let rows = rows.map(|(cell, texts)| CellRow { cell, texts });
    table(columns, rows, |row| row.cell.item.is_some())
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
    table(columns, rows, |_| false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_items_negative_number_stays_and_its_formula_does_not() {
        for (text, written) in [
            ("-3", "-3"),
            ("-.5", "-.5"),
            ("-1,234.50", "-1,234.50"),
            ("-2e-3", "-2e-3"),
            ("-40%", "-40%"),
            ("two  spaces", "two  spaces"),
            ("-", "'-"),
            ("--3", "'--3"),
            ("-inf", "'-inf"),
            ("-1/2", "'-1/2"),
            ("-1+A1", "'-1+A1"),
            ("-1;=A1", "'-1;'=A1"),
            ("\u{a0}=A1", "'\u{a0}=A1"),
            ("\t=A1\nb", "'=A1 b"),
        ] {
            assert_eq!(field_of_item(text.into()), written);
        }
    }
}
