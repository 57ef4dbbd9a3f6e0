//! Charts of time and speed: of the cells, and of the benchmarks.

use super::chart::{self, Row};
use super::parts;
use super::scores::WHOLE_TABLES;
use crate::report::datasets::{Naming, Set};
use crate::report::operation;
use crate::results::operation::{Operation, SpeedRow};
use crate::results::scorecard::{CellScore, Score, Scorecard};
use crate::stats::Spread;
use maud::{Markup, html};

pub const SPREAD_NOTE: &str = "The dot is the median, and the bar runs from the least to the most.";

/// Of the cells of one task, in its suite's largest complete cohort.
fn task_row(
    card: &Scorecard,
    cells: &[CellScore],
    median: fn(&Score) -> Option<f64>,
    figure: fn(&CellScore) -> Option<f64>,
) -> Option<Row> {
    let CellScore { suite, task, .. } = cells.first()?;
    let cohort = card.suites.get(suite)?.cohorts.last()?;
    let counted = cells
        .iter()
        .filter(|cell| cell.replicate <= cohort.n && cell.was_asked());
    let mut spread = Spread::of(counted.filter_map(figure).collect())?;
    spread.median = median(cohort.tasks.get(task)?)?;

    let label = if card.suites.len() > 1 {
        format!("{suite}/{task}")
    } else {
        task.clone()
    };
    Some(Row::of_spread(label, spread))
}

fn dataset_row(
    set: &Set,
    median: fn(&Score) -> Option<f64>,
    figure: fn(&CellScore) -> Option<f64>,
) -> Option<Row> {
    let mut spread = Spread::of(set.cells().filter_map(figure).collect())?;
    spread.median = median(&set.cohort()?.overall)?;
    Some(Row::of_spread(set.name.to_owned(), spread))
}

/// A row for each data set and each task. The dot is the scorecard's own median.
pub fn by_task(
    card: &Scorecard,
    median: fn(&Score) -> Option<f64>,
    figure: fn(&CellScore) -> Option<f64>,
) -> Markup {
    let mut rows = Vec::new();
    for set in Set::all(card, Naming::Alone) {
        rows.extend(dataset_row(&set, median, figure));
    }
    for cells in card
        .cells
        .chunk_by(|a, b| a.task == b.task && a.suite == b.suite)
    {
        if cells[0].item.is_none() {
            rows.extend(task_row(card, cells, median, figure));
        }
    }
    chart::amounts(&rows)
}

fn curve(
    operation: &Operation,
    node_prefix: &str,
    levels: &str,
    level: fn(&SpeedRow) -> u32,
    figure: fn(&SpeedRow) -> Option<Spread>,
) -> Markup {
    let rows = operation
        .speed
        .iter()
        .filter(|row| row.node.starts_with(node_prefix));
    let mut points: Vec<_> = rows
        .filter_map(|row| Some((level(row), figure(row)?)))
        .collect();
    points.sort_by_key(|(level, _)| *level);
    chart::curve(levels, &points)
}

pub fn by_concurrency(operation: &Operation, figure: fn(&SpeedRow) -> Option<Spread>) -> Markup {
    curve(
        operation,
        "bench/concurrency/",
        "requests at once",
        |row| row.load.concurrency,
        figure,
    )
}

fn by_prompt(operation: &Operation, figure: fn(&SpeedRow) -> Option<Spread>) -> Markup {
    curve(
        operation,
        "bench/prompt/",
        "tokens in the prompt",
        |row| row.load.prompt_tokens,
        figure,
    )
}

pub fn section(card: &Scorecard) -> Markup {
    let operation = &card.operation;
    let [seconds, rate] = if card.has_only_datasets() {
        ["Seconds for a reply", "Tokens a second in a reply"]
    } else {
        ["Seconds for a cell", "Tokens a second in a cell"]
    };
    let charts = [
        (
            seconds,
            by_task(card, |score| score.median_wall_s, |cell| cell.wall_s),
        ),
        (
            rate,
            by_task(
                card,
                |score| score.median_tokens_per_s,
                |cell| cell.tokens_per_s,
            ),
        ),
        (
            "Decoding, in tokens a second",
            by_prompt(operation, |row| row.figures.decode_tokens_per_s),
        ),
        (
            "Prefill, in tokens a second",
            by_prompt(operation, |row| row.figures.prefill_tokens_per_s),
        ),
        (
            "Concurrency: tokens a second in all",
            by_concurrency(operation, |row| row.figures.aggregate_tokens_per_s),
        ),
        (
            "Concurrency: seconds to the first token",
            by_concurrency(operation, |row| row.figures.first_token_s),
        ),
    ];
    let charts = charts.map(|(title, chart)| chart::figure(title, SPREAD_NOTE, chart));
    let tables = html! {
        @for (heading, rows) in operation::tables(operation) {
            (parts::table_card(&heading, &rows, WHOLE_TABLES))
        }
    };
    parts::titled("Speed", &[parts::side_by_side(&charts), tables])
}
