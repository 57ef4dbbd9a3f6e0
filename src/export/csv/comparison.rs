//! A row for each pair of arms on each suite.

use super::table::{Column, table};
use crate::base::Result;
use crate::export::source::evidence_name;
use crate::results::comparison::{Comparison, Factor, Pair, ScoreTest, SuiteComparison, Tally};
use crate::stats::paired::Paired;
use serde_json::{Value as Json, json};

struct PairRow<'a> {
    suite: &'a SuiteComparison,
    pair: &'a Pair,
}

fn evidence(comparison: &Comparison, name: &str) -> Json {
    let arm = comparison.arms.iter().find(|arm| arm.name == name);
    json!(arm.map(|arm| evidence_name(arm.evidence)))
}

fn first(row: &PairRow, figure: fn(&Tally) -> Json) -> Json {
    let tally = row.suite.tally_of(&row.pair.first);
    tally.map(figure).unwrap_or_default()
}

fn second(row: &PairRow, figure: fn(&Tally) -> Json) -> Json {
    let tally = row.suite.tally_of(&row.pair.second);
    tally.map(figure).unwrap_or_default()
}

fn factors(factors: &[Factor]) -> Json {
    let names: Vec<_> = factors.iter().map(|factor| factor.name()).collect();
    json!(names.join(" "))
}

fn paired(row: &PairRow, figure: fn(&Paired) -> Json) -> Json {
    row.pair.paired.as_ref().map(figure).unwrap_or_default()
}

fn scores(row: &PairRow, figure: fn(&ScoreTest) -> Json) -> Json {
    row.pair.scores.as_ref().map(figure).unwrap_or_default()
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
            first(row, |tally| json!(tally.passes))
        }),
        ("first_cells", &|row| first(row, |tally| json!(tally.cells))),
        ("second", &|row| json!(row.pair.second)),
        ("second_evidence", &|row| {
            evidence(comparison, &row.pair.second)
        }),
        ("second_passes", &|row| {
            second(row, |tally| json!(tally.passes))
        }),
        ("second_cells", &|row| {
            second(row, |tally| json!(tally.cells))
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
        ("first_cut", &|row| first(row, |tally| json!(tally.cut))),
        ("first_no_answer", &|row| {
            first(row, |tally| json!(tally.no_answer))
        }),
        ("first_mean_score", &|row| {
            first(row, |tally| json!(tally.mean_score))
        }),
        ("second_cut", &|row| second(row, |tally| json!(tally.cut))),
        ("second_no_answer", &|row| {
            second(row, |tally| json!(tally.no_answer))
        }),
        ("second_mean_score", &|row| {
            second(row, |tally| json!(tally.mean_score))
        }),
        ("score_difference", &|row| {
            scores(row, |test| json!(test.paired.difference))
        }),
        ("score_ci95_low", &|row| {
            scores(row, |test| json!(test.paired.ci95.map(|[low, _]| low)))
        }),
        ("score_ci95_high", &|row| {
            scores(row, |test| json!(test.paired.ci95.map(|[_, high]| high)))
        }),
        ("score_p", &|row| scores(row, |test| json!(test.paired.p))),
        ("score_adjusted_p", &|row| {
            scores(row, |test| json!(test.adjusted_p))
        }),
        ("score_better", &|row| {
            scores(row, |test| json!(test.better))
        }),
    ];
    let rows = comparison
        .suites
        .iter()
        .flat_map(|suite| suite.pairs.iter().map(move |pair| PairRow { suite, pair }));
    table(columns, rows, |_| false)
}
