//! A campaign's result and its uncertainty: on the first screen, and task by task.

use super::chart::{self, Axis, Row};
use super::parts::{self, percent};
use crate::base::text::{count, one_line};
use crate::report::table::{Table, interval};
use crate::report::{rewards, score_tables};
use crate::results::scorecard::{Cohort, PendingCohort, Score, Scorecard, SuiteScore};
use maud::{Markup, html};

pub const WHOLE_TABLES: &str = "scorecard.md";

pub fn pending(suite: &str, PendingCohort { n, cells, measured }: &PendingCohort) -> String {
    format!("{suite}, n={n} is pending: {measured} of {cells} cells are measured.")
}

fn task_suites(card: &Scorecard) -> impl Iterator<Item = (&String, &SuiteScore)> {
    let suites = card.suites.iter();
    suites.filter(|(_, score)| score.dataset.is_none())
}

/// Raw always stands beside corrected.
fn figures(score: &Score) -> Vec<(&'static str, usize)> {
    let frozen = score
        .frozen
        .map(|passes| ("Raw, graders as frozen", passes));
    frozen
        .into_iter()
        .chain([("Raw", score.raw), ("Corrected", score.corrected)])
        .collect()
}

fn intervals(score: &Score) -> Markup {
    let kinds = [
        ("Raw", score.raw, score.raw_ci95, score.raw_clustered_ci95),
        (
            "Corrected",
            score.corrected,
            score.corrected_ci95,
            score.corrected_clustered_ci95,
        ),
    ];
    let mut rows = Vec::new();
    for (kind, passes, wilson, clustered) in &kinds[..if score.changed > 0 { 2 } else { 1 }] {
        let start = if score.changed > 0 {
            format!("{kind}, over")
        } else {
            "Over".to_owned()
        };
        for (over, range) in [("cells", Some(*wilson)), ("families", *clustered)] {
            let Some(range) = range else { continue };
            rows.push(Row {
                label: format!("{start} {over}"),
                point: *passes as f64 / score.cells as f64,
                range: Some(range),
                other_point: None,
                text: interval(range),
            });
        }
    }
    let note = match score.raw_clustered_ci95.or(score.corrected_clustered_ci95) {
        Some(_) => {
            "Over cells (Wilson) takes every cell to be independent. Over families \
             allows that a task's replicates are alike."
        }
        None => {
            "Over cells (Wilson) takes every cell to be independent, which a task's \
             replicates are not."
        }
    };
    chart::figure("95% intervals", note, chart::ranges(&rows, &Axis::SHARE))
}

/// Each figure is a number of passes, with its name.
pub fn large_figures(figures: &[(&str, usize)], cells: usize) -> Markup {
    html! {
        dl.scores {
            @for (kind, passes) in figures {
                div {
                    dt { (kind) }
                    dd {
                        b {
                            a href="#digests" title="Follow this figure to the weights" {
                                (passes) "/" (cells)
                            }
                        }
                        span { (percent(*passes, cells)) }
                    }
                }
            }
        }
    }
}

fn result(card: &Scorecard, suite: &str, cohort: &Cohort) -> Markup {
    let score = &cohort.overall;
    let of_cells = |number: usize| format!("{number} of {}", score.cells);
    let unless_zero = |number| {
        if number > 0 {
            Some(of_cells(number))
        } else {
            None
        }
    };
    let raw_mean_name = format!("Raw mean {}", rewards::noun(&score.means));
    let mean_name = format!("Mean {}", rewards::noun(&score.means));
    let facts = [
        (
            raw_mean_name.as_str(),
            score.means.raw_mean_score.map(|mean| format!("{mean:.4}")),
        ),
        (
            mean_name.as_str(),
            score.means.mean_score.map(|mean| format!("{mean:.4}")),
        ),
        ("Tasks", Some(cohort.tasks.len().to_string())),
        ("Ended with done", score.completed.map(of_cells)),
        (
            "Median cell",
            score.median_wall_s.map(|seconds| format!("{seconds:.2} s")),
        ),
        (
            "Median speed",
            score
                .median_tokens_per_s
                .map(|rate| format!("{rate:.2} tok/s")),
        ),
        (
            "Energy",
            score
                .joules_per_token
                .map(|joules| format!("{joules:.2} J/token")),
        ),
        ("Without a verdict", unless_zero(score.unscored)),
        ("Passes on form alone", unless_zero(score.structural)),
    ];
    html! {
        .card {
            h2.label { (one_line(&score_tables::heading(card, suite, cohort))) }
            (large_figures(&figures(score), score.cells))
            (intervals(score))
            (parts::facts(&facts))
        }
    }
}

/// Each suite's largest complete cohort, and what is pending.
pub fn results(card: &Scorecard) -> Markup {
    html! {
        @for (suite, score) in task_suites(card) {
            @if let Some(cohort) = score.cohorts.last() { (result(card, suite, cohort)) }
            @for cohort in &score.pending { p.card { (one_line(&pending(suite, cohort))) } }
        }
    }
}

pub fn share_row(name: &str, score: &Score) -> Row {
    let share = |passes: usize| passes as f64 / score.cells as f64;
    let mut row = Row {
        label: name.to_owned(),
        point: share(score.corrected),
        range: Some(score.corrected_ci95),
        other_point: None,
        text: format!("{}/{}", score.corrected, score.cells),
    };
    if score.raw != score.corrected {
        row.other_point = Some(share(score.raw));
        row.text = format!("{} → {}", score.raw, row.text);
    }
    row
}

fn by_task(cohort: &Cohort) -> Markup {
    let rows: Vec<_> = cohort
        .tasks
        .iter()
        .map(|(task, score)| share_row(task, score))
        .collect();
    shares(&format!("Passes by task, n={}", cohort.n), &rows)
}

pub fn shares(title: &str, rows: &[Row]) -> Markup {
    let note = if rows.iter().any(|row| row.other_point.is_some()) {
        "The dot is the corrected share, and the bar its 95% interval. A ring is a \
         raw share that differs."
    } else {
        "The dot is the share, and the bar its 95% interval."
    };
    chart::figure(title, note, chart::ranges(rows, &Axis::SHARE))
}

fn tables_of(heading: &str, cohort: &Cohort) -> Markup {
    let further: [(&str, Table); 3] = [
        ("The mean of each reward", rewards::means_by_key(cohort)),
        (
            "Reliability: passing once (pass@k), and every time (pass^k)",
            score_tables::of_reliability(cohort),
        ),
        (
            "Shipped, intact and passed",
            score_tables::of_strictness(cohort),
        ),
    ];
    html! {
        (parts::table(heading, &score_tables::of_cohort(cohort), WHOLE_TABLES))
        p.aside { (score_tables::footnotes(cohort).join(" ")) }
        @for (name, rows) in &further {
            @if !rows.is_empty() {
                details {
                    summary { (name) }
                    (parts::table(&format!("{heading}: {name}"), rows, WHOLE_TABLES))
                }
            }
        }
    }
}

/// Every complete cohort. The smaller ones are folded.
pub fn tables(card: &Scorecard) -> Markup {
    html! {
        @for (suite, score) in task_suites(card) {
            @for (rank, cohort) in score.cohorts.iter().rev().enumerate() {
                @let heading = one_line(&score_tables::heading(card, suite, cohort));
                @if rank == 0 {
                    .card { h3 { (heading) } (tables_of(&heading, cohort)) }
                } @else {
                    details.card { summary { (heading) } .stack { (tables_of(&heading, cohort)) } }
                }
            }
        }
        (parts::table_card("Rewards", &rewards::by_cell(card), WHOLE_TABLES))
        @if let Some(extended) = &card.extended {
            .card {
                h3 { "Extended suites (imported)" }
                @let suites = score_tables::of_extended(extended);
                (parts::table("Extended suites", &suites, WHOLE_TABLES))
                p.aside { (score_tables::EXTENDED_FOOTNOTE) }
                details {
                    summary { (count(extended.runs.len(), "run")) }
                    @let runs = score_tables::of_extended_runs(extended);
                    (parts::table("Extended runs", &runs, WHOLE_TABLES))
                }
            }
        }
    }
}

/// The script draws the grid. The chart beside it needs none.
pub fn grids(card: &Scorecard) -> Markup {
    if card.has_only_datasets() {
        return html! {};
    }
    html! {
        p.aside { "A cell is one replicate of one task. Choose one to see all about it; the \
            arrow keys move between them." }
        noscript { p { "The grid of cells needs JavaScript. The tables below have every score." } }
        @for (suite, score) in task_suites(card) {
            @let largest = score.cohorts.last();
            @let pending_n = score.pending.last().map(|cohort| cohort.n);
            @let n = pending_n.max(largest.map(|cohort| cohort.n));
            // Up to this many replicates fit in half of the page.
            div class=(if n <= Some(10) { "pair" } else { "stack" }) {
                .card { h3 { (one_line(suite)) } .stack data-suite=(suite) {} }
                @if let Some(cohort) = largest { .card { (by_task(cohort)) } }
            }
        }
    }
}
