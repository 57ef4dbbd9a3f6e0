//! The tables of a scorecard, written once for both the terminal and Markdown.

use super::markdown::escape;
use crate::base::text::{count, one_line};
use crate::results::scorecard::{
    Cohort, Evidence, Extended, ExtendedScore, ReviewRow, Score, Scorecard,
};
use unicode_width::UnicodeWidthStr;

pub struct Table {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            header: header.iter().map(|name| (*name).to_owned()).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Those that are empty in every row are never shown.
    pub(super) fn filled_columns(&self) -> Vec<usize> {
        (0..self.header.len())
            .filter(|column| self.rows.iter().any(|row| !row[*column].is_empty()))
            .collect()
    }

    fn lines(&self, clean: fn(&str) -> String) -> Vec<Vec<String>> {
        let kept = self.filled_columns();
        let header = kept
            .iter()
            .map(|column| clean(&self.header[*column]))
            .collect();
        [header]
            .into_iter()
            .chain(
                self.rows
                    .iter()
                    .map(|row| kept.iter().map(|column| clean(&row[*column])).collect()),
            )
            .collect()
    }

    pub fn for_terminal(&self) -> String {
        let lines = self.lines(one_line);
        let width = |column: usize| {
            lines
                .iter()
                .map(|line| line[column].width())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
        let padded = |(text, width): (&String, &usize)| {
            format!("{text}{}", " ".repeat(width + 2 - text.width()))
        };
        lines
            .iter()
            .map(|line| {
                format!(
                    "  {}\n",
                    line.iter()
                        .zip(&widths)
                        .map(padded)
                        .collect::<String>()
                        .trim_end()
                )
            })
            .collect()
    }

    /// Its first rows, and how many others there were.
    pub fn first(mut self, rows: usize) -> (Self, usize) {
        let others = self.rows.len().saturating_sub(rows);
        self.rows.truncate(rows);
        (self, others)
    }

    pub fn for_markdown(&self) -> String {
        self.for_markdown_with(escape)
    }

    pub fn for_markdown_with(&self, escape: fn(&str) -> String) -> String {
        let mut lines = self.lines(escape);
        lines.insert(1, vec!["---".to_owned(); lines[0].len()]);
        lines
            .iter()
            .map(|line| format!("| {} |\n", line.join(" | ")))
            .collect()
    }
}

pub fn heading(card: &Scorecard, suite: &str, cohort: &Cohort) -> String {
    format!(
        "{suite}, n={}{}",
        cohort.n,
        if card.evidence == Evidence::Imported {
            " (imported)"
        } else {
            ""
        }
    )
}

pub fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map_or(String::new(), |value| format!("{value:.decimals$}"))
}

pub fn interval([low, high]: [f64; 2]) -> String {
    format!("{:.0}% to {:.0}%", low * 100.0, high * 100.0)
}

pub fn of_cohort(cohort: &Cohort) -> Table {
    let row = |name: &str, score: &Score| {
        let share = |passes: usize| format!("{passes}/{}", score.cells);
        let finishes: Vec<_> = score
            .finishes
            .iter()
            .map(|(finish, cells)| format!("{cells} {finish}"))
            .collect();
        vec![
            name.to_owned(),
            score
                .frozen
                .or(cohort.overall.frozen.and(Some(score.raw)))
                .map(share)
                .unwrap_or_default(),
            share(score.raw),
            share(score.corrected),
            if score.unscored > 0 {
                score.unscored.to_string()
            } else {
                String::new()
            },
            figure(
                score.means.raw_mean_score.or(cohort
                    .overall
                    .means
                    .raw_mean_score
                    .and(score.means.mean_score)),
                4,
            ),
            figure(score.means.mean_score, 4),
            figure(score.median_wall_s, 2),
            figure(score.median_tokens, 1)
                .trim_end_matches(".0")
                .to_owned(),
            figure(score.median_tokens_per_s, 2),
            figure(score.median_joules, 0),
            figure(score.joules_per_token, 2),
            finishes.join(", "),
        ]
    };
    let rows = cohort.scores().map(|(name, score)| row(name, score));
    Table::new(
        &[
            "task",
            "as frozen",
            "raw",
            "corrected",
            "unscored",
            "raw mean reward",
            "mean reward",
            "median s",
            "tokens",
            "tok/s",
            "joules",
            "J/token",
            "ended",
        ],
        rows,
    )
}

/// By the corrected verdicts, with as many tries as the cohort has replicates. With one it would add nothing.
pub fn of_reliability(cohort: &Cohort) -> Table {
    let row = |(name, score): (&str, &Score)| {
        let tries = score.corrected_tries.last();
        let percent = |share: Option<f64>| {
            share.map_or(String::new(), |share| format!("{:.0}%", share * 100.0))
        };
        vec![
            name.to_owned(),
            interval(score.corrected_ci95),
            percent(tries.map(|tries| tries.pass_at_k)),
            percent(tries.map(|tries| tries.pass_all_k)),
            if score.identical > 0 {
                score.identical.to_string()
            } else {
                String::new()
            },
        ]
    };
    let [any, all] = ["@", "^"].map(|sign| format!("pass{sign}{}", cohort.n));
    Table::new(
        &["task", "corrected, 95%", &any, &all, "identical"],
        cohort.scores().filter(|_| cohort.n > 1).map(row),
    )
}

/// The three results that must be kept apart. It is empty for an imported cohort.
pub fn of_strictness(cohort: &Cohort) -> Table {
    let row = |(name, score): (&str, &Score)| {
        let classes: Vec<_> = score
            .classes
            .iter()
            .map(|(class, cells)| format!("{cells} {}", class.name()))
            .collect();
        vec![
            name.to_owned(),
            score.shipped.to_string(),
            score.evidence_intact.to_string(),
            format!("{}/{}", score.corrected, score.cells),
            classes.join(", "),
        ]
    };
    let scores = cohort.scores();
    Table::new(
        &["task", "shipped", "evidence intact", "strict pass", "class"],
        scores
            .filter(|(_, score)| score.evidence_intact.of + score.shipped.of > 0)
            .map(row),
    )
}

pub fn of_reviews(card: &Scorecard) -> Table {
    let rows = card.reviews.iter().map(|ReviewRow { review, current }| {
        let outdated = if *current {
            ""
        } else {
            "of an earlier workspace or rubric"
        };
        vec![
            review.cell.clone(),
            review.verdict.name().to_owned(),
            review.by.clone().unwrap_or_default(),
            review.reason.clone(),
            outdated.to_owned(),
        ]
    });
    Table::new(&["cell", "verdict", "by", "reason", "outdated"], rows)
}

pub const REVIEWS_HEADING: &str = "Reviews by people, which change no figure";

/// What goes under a cohort's table.
pub fn footnotes(
    Cohort {
        overall,
        exclusion_bounds,
        ..
    }: &Cohort,
) -> Vec<String> {
    let notes = [
        Some(format!(
            "95% interval: raw {}, corrected {}.",
            interval(overall.raw_ci95),
            interval(overall.corrected_ci95)
        )),
        overall.raw_clustered_se.zip(overall.corrected_clustered_se).map(|(raw, corrected)| {
            let with = |error: f64, range: Option<[f64; 2]>| {
                let range = range.map_or("every family has the same rate".to_owned(), interval);
                format!("{:.1} points ({range})", error * 100.0)
            };
            format!(
                "Standard error, clustered by family: raw {}, corrected {}.",
                with(raw, overall.raw_clustered_ci95),
                with(corrected, overall.corrected_clustered_ci95)
            )
        }),
        exclusion_bounds.as_ref().map(|bounds| {
            let range = |[least, most]: [usize; 2]| format!("{least} to {most} of {}", overall.cells);
            format!(
                "{} had an excluded attempt. Had those attempts counted, the passes could have been: raw {}, corrected {}.",
                count(bounds.cells, "cell"),
                range(bounds.raw),
                range(bounds.corrected)
            )
        }),
        (overall.raw_unscored > overall.unscored).then(|| {
            format!(
                "The raw grader gave no verdict for {}; raw counts those as not passed.",
                count(overall.raw_unscored, "cell")
            )
        }),
        (overall.structural > 0)
            .then(|| format!("Of the corrected passes, {} are structural: passes on form alone.", overall.structural)),
        overall.median_wall_s.map(|_| "Seconds, tokens and tok/s are medians over cells.".to_owned()),
    ];
    notes.into_iter().flatten().collect()
}

pub const EXTENDED_FOOTNOTE: &str =
    "Each share is over the valid runs for which the source gives that value.";

pub fn of_extended_runs(extended: &Extended) -> Table {
    let runs = extended.runs.iter().map(|run| {
        let [outcome, defects] =
            [&run.outcome, &run.defects].map(|text| text.clone().unwrap_or_default());
        vec![
            format!("{}/{}", run.suite, run.replicate),
            run.status.clone(),
            outcome,
            defects,
        ]
    });
    Table::new(&["run", "status", "outcome", "defects"], runs)
}

pub fn of_extended(extended: &Extended) -> Table {
    let row = |name: &str, score: &ExtendedScore| {
        let counts =
            [score.valid, score.excluded, score.unaudited].map(|number| number.to_string());
        [name.to_owned()]
            .into_iter()
            .chain(
                [score.shipped, score.strict_pass, score.expected_verdict]
                    .map(|share| share.to_string()),
            )
            .chain(counts)
            .collect()
    };
    let rows = extended
        .suites
        .iter()
        .map(|(name, score)| row(name, score))
        .chain([row("all", &extended.overall)]);
    Table::new(
        &[
            "suite",
            "shipped",
            "strict pass",
            "expected verdict",
            "valid",
            "excluded",
            "unaudited",
        ],
        rows,
    )
}
