//! The tables of a scorecard, written once for the terminal, Markdown and the page.

use super::datasets::groups;
use super::rewards;
use super::table::{Table, figure, interval, unless_zero};
use crate::base::text::count;
use crate::plan::item_asked;
use crate::results::scorecard::{
    self, Cohort, Evidence, Extended, ExtendedScore, ReviewRow, Score, Scorecard,
};
use crate::serve::ServerKind;
use crate::serve::sampling::Sampling;

/// Of a data set's items, in one table of what happened on the way.
const MAX_ITEM_ROWS: usize = 20;

/// What follows the name of something that mmbt did not measure.
pub fn imported_mark(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Imported => " (imported)",
        Evidence::Measured => "",
    }
}

fn is_of_items(cohort: &Cohort) -> bool {
    cohort.overall.no_answer.is_some()
}

pub fn heading(card: &Scorecard, suite: &str, cohort: &Cohort) -> String {
    format!("{suite}, n={}{}", cohort.n, imported_mark(card.evidence))
}

fn score_row(name: &str, score: &Score, overall: &Score) -> Vec<String> {
    let share = |passes: usize| format!("{passes}/{}", score.cells);
    let finishes: Vec<_> = score
        .finishes
        .iter()
        .map(|(finish, cells)| format!("{cells} {finish}"))
        .collect();
    // Where one task has these figures, the others fill the column with their unchanged ones.
    let frozen = score.frozen.or(overall.frozen.and(Some(score.raw)));
    let unchanged_mean = overall.means.raw_mean_score.and(score.means.mean_score);

    vec![
        name.to_owned(),
        frozen.map(share).unwrap_or_default(),
        share(score.raw),
        share(score.corrected),
        unless_zero(score.unscored),
        figure(score.means.raw_mean_score.or(unchanged_mean), 4),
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
}

/// By task, or for a data set by group.
pub fn of_cohort(cohort: &Cohort) -> Table {
    if is_of_items(cohort) {
        return groups::table(cohort, groups::MAX_ROWS);
    }
    let noun = rewards::noun(&cohort.overall.means);
    let rows = cohort
        .scores()
        .map(|(name, score)| score_row(name, score, &cohort.overall));
    Table::new(
        &[
            "task",
            "as frozen",
            "raw",
            "corrected",
            "unscored",
            &format!("raw mean {noun}"),
            &format!("mean {noun}"),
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

/// By the corrected verdicts, with as many tries as the cohort has replicates.
/// With one it would add nothing.
pub fn of_reliability(cohort: &Cohort) -> Table {
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let mut rows = Vec::new();
    if cohort.n > 1 {
        for (name, score) in cohort.scores() {
            let tries = score.corrected_tries.last();
            rows.push(vec![
                name.to_owned(),
                interval(score.corrected_ci95),
                tries.map_or(String::new(), |tries| percent(tries.pass_at_k)),
                tries.map_or(String::new(), |tries| percent(tries.pass_all_k)),
                unless_zero(score.identical),
            ]);
        }
    }

    let any = format!("pass@{}", cohort.n);
    let all = format!("pass^{}", cohort.n);
    Table::new(&["task", "corrected, 95%", &any, &all, "identical"], rows)
}

/// The three results that must be kept apart. It is empty for an imported cohort.
pub fn of_strictness(cohort: &Cohort) -> Table {
    let mut rows = Vec::new();
    for (name, score) in cohort.scores() {
        if score.evidence_intact.of + score.shipped.of == 0 {
            continue;
        }
        let classes: Vec<_> = score
            .classes
            .iter()
            .map(|(class, cells)| format!("{cells} {}", class.name()))
            .collect();
        rows.push(vec![
            name.to_owned(),
            score.shipped.to_string(),
            score.evidence_intact.to_string(),
            format!("{}/{}", score.corrected, score.cells),
            classes.join(", "),
        ]);
    }
    Table::new(
        &["task", "shipped", "evidence intact", "strict pass", "class"],
        rows,
    )
}

/// The tables that follow a cohort's main one. Those with nothing to show are left out.
pub fn further(cohort: &Cohort) -> Vec<Table> {
    let mut tables = vec![
        rewards::means_by_key(cohort),
        of_reliability(cohort),
        of_strictness(cohort),
    ];
    tables.retain(|table| !table.is_empty());
    tables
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

fn standard_error(error: f64, range: Option<[f64; 2]>) -> String {
    let range = range.map_or("every family has the same rate".to_owned(), interval);
    format!("{:.1} points ({range})", error * 100.0)
}

/// What goes under a cohort's table.
pub fn footnotes(cohort: &Cohort) -> Vec<String> {
    if is_of_items(cohort) {
        return groups::footnotes(cohort, groups::MAX_ROWS, scorecard::FILE);
    }
    let overall = &cohort.overall;
    let mut notes = vec![format!(
        "95% interval: raw {}, corrected {}.",
        interval(overall.raw_ci95),
        interval(overall.corrected_ci95)
    )];
    if let Some((raw, corrected)) = overall.raw_clustered_se.zip(overall.corrected_clustered_se) {
        notes.push(format!(
            "Standard error, clustered by family: raw {}, corrected {}.",
            standard_error(raw, overall.raw_clustered_ci95),
            standard_error(corrected, overall.corrected_clustered_ci95)
        ));
    }
    if let Some(bounds) = &cohort.exclusion_bounds {
        let range = |[least, most]: [usize; 2]| format!("{least} to {most} of {}", overall.cells);
        notes.push(format!(
            "{} had an excluded attempt. Had those attempts counted, the passes could \
             have been: raw {}, corrected {}.",
            count(bounds.cells, "cell"),
            range(bounds.raw),
            range(bounds.corrected)
        ));
    }
    if overall.raw_unscored > overall.unscored {
        notes.push(format!(
            "The raw grader gave no verdict for {}; raw counts those as not passed.",
            count(overall.raw_unscored, "cell")
        ));
    }
    if overall.structural > 0 {
        notes.push(format!(
            "Of the corrected passes, {} are structural: passes on form alone.",
            overall.structural
        ));
    }
    if overall.median_wall_s.is_some() {
        notes.push("Seconds, tokens and tok/s are medians over cells.".to_owned());
    }
    notes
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

fn extended_row(name: &str, score: &ExtendedScore) -> Vec<String> {
    vec![
        name.to_owned(),
        score.shipped.to_string(),
        score.strict_pass.to_string(),
        score.expected_verdict.to_string(),
        score.valid.to_string(),
        score.excluded.to_string(),
        score.unaudited.to_string(),
    ]
}

pub fn of_extended(extended: &Extended) -> Table {
    let rows = extended
        .suites
        .iter()
        .map(|(name, score)| extended_row(name, score))
        .chain([extended_row("all", &extended.overall)]);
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

fn yes_or_no(truth: bool) -> String {
    if truth { "yes" } else { "no" }.to_owned()
}

fn of_corrections(card: &Scorecard) -> Table {
    let rows = card.corrections.iter().map(|correction| {
        vec![
            correction.name.clone(),
            correction.task.clone(),
            format!("{} of {}", correction.changed, correction.cells),
            correction.reason.clone(),
        ]
    });
    Table::new(&["correction", "task", "cells changed", "reason"], rows)
}

/// Every entry of a task, the first few of items, and how many more of those there are.
fn without_most_items<T>(entries: &[T], is_item: impl Fn(&T) -> bool) -> (Vec<&T>, usize) {
    let mut kept = Vec::new();
    let mut items = 0;
    for entry in entries {
        let is_item = is_item(entry);
        items += usize::from(is_item);
        if !is_item || items <= MAX_ITEM_ROWS {
            kept.push(entry);
        }
    }
    (kept, items.saturating_sub(MAX_ITEM_ROWS))
}

/// Says in its last column that rows were left out.
fn with_note_of_others(mut table: Table, others: usize) -> Table {
    if others > 0 {
        let mut row = vec![String::new(); table.header.len() - 1];
        row.push(format!("and {others} more, in {}", scorecard::FILE));
        table.rows.push(row);
    }
    table
}

fn of_corrected_cells(card: &Scorecard) -> Table {
    let (changes, others) = without_most_items(&card.corrected_cells, |change| {
        let suite = change.cell.split('/').next().unwrap_or_default();
        card.suites
            .get(suite)
            .is_some_and(|it| it.dataset.is_some())
    });
    let rows = changes.into_iter().map(|change| {
        vec![
            change.cell.clone(),
            change.from.name().to_owned(),
            change.to.name().to_owned(),
            change.correction.clone().unwrap_or(change.reason.clone()),
        ]
    });
    with_note_of_others(Table::new(&["cell", "from", "to", "why"], rows), others)
}

fn of_amendments(card: &Scorecard) -> Table {
    let rows = card.preregistration.amendments.iter().map(|amendment| {
        vec![
            amendment.reason.clone(),
            yes_or_no(amendment.results_existed),
            amendment.changes.join("; "),
        ]
    });
    Table::new(&["reason", "results existed", "changes"], rows)
}

fn of_excluded(card: &Scorecard) -> Table {
    let (attempts, others) =
        without_most_items(&card.excluded, |it| item_asked(&it.node).is_some());
    let rows = attempts.into_iter().map(|excluded| {
        let verdict = excluded.known_verdict.clone();
        vec![
            excluded.attempt.clone(),
            item_asked(&excluded.node).unwrap_or_default().to_owned(),
            excluded.by.clone(),
            excluded.reason.clone(),
            verdict.unwrap_or(yes_or_no(excluded.grade_known)),
            excluded.replacement.clone().unwrap_or("none".to_owned()),
        ]
    });
    let header = [
        "attempt",
        "item",
        "by",
        "reason",
        "grade known",
        "replacement",
    ];
    with_note_of_others(Table::new(&header, rows), others)
}

fn of_superseded(card: &Scorecard) -> Table {
    let rows = card
        .superseded
        .iter()
        .map(|superseded| vec![superseded.attempt.clone(), superseded.cause.clone()]);
    Table::new(&["attempt", "cause"], rows)
}

fn of_defects(card: &Scorecard) -> Table {
    let rows = card.cells.iter().flat_map(|cell| {
        cell.defects
            .iter()
            .map(|defect| vec![cell.id(), defect.place.clone(), defect.what.clone()])
    });
    Table::new(&["cell", "place", "defect"], rows)
}

fn of_misses(card: &Scorecard) -> Table {
    let tasks = card.cells.iter().filter(|cell| cell.item.is_none());
    let rows = tasks.filter_map(|cell| {
        Some(vec![
            cell.id(),
            cell.raw.name().to_owned(),
            cell.corrected.name().to_owned(),
            cell.finish.clone()?,
            cell.reason.clone()?,
        ])
    });
    Table::new(&["cell", "raw", "corrected", "ended", "why"], rows)
}

/// What happened on the way to the scores, each under its heading.
pub fn histories(card: &Scorecard) -> [(&'static str, Table); 8] {
    [
        ("Corrections", of_corrections(card)),
        ("Corrected cells", of_corrected_cells(card)),
        ("Amendments", of_amendments(card)),
        ("Excluded attempts", of_excluded(card)),
        ("Superseded attempts", of_superseded(card)),
        (REVIEWS_HEADING, of_reviews(card)),
        ("Defects", of_defects(card)),
        ("Cells that did not pass", of_misses(card)),
    ]
}

pub fn of_pins(card: &Scorecard) -> Table {
    Table::new(&["part", "pin"], pin_rows(card))
}

fn pin_rows(card: &Scorecard) -> Vec<Vec<String>> {
    let (Some(pins), Some(setup)) = (&card.pins, &card.setup) else {
        return Vec::new();
    };

    let digests = pins.inputs();
    let pinned = |name: &str, label: &str| match digests.get(name) {
        Some(digest) => format!("{label} ({digest})"),
        None => format!("{label} ()"),
    };
    let commit = pins
        .model
        .commit
        .as_ref()
        .map(|commit| format!(" at {commit}"))
        .unwrap_or_default();
    let sandbox = if card.uses_sandbox() {
        pins.sandboxes().0
    } else {
        String::new()
    };
    let rows = [
        ("model", pinned("model", &(pins.model.label() + &commit))),
        (
            "prepared by",
            pins.prepared
                .as_ref()
                .map(|prepared| prepared.recipe.command.clone())
                .unwrap_or_default(),
        ),
        ("weights, as told", pins.told_weights()),
        ("runtime", pinned("runtime", &pins.runtime.label())),
        ("arguments", setup.args.join(" ")),
        (
            "context per slot",
            card.context
                .as_ref()
                .map(ToString::to_string)
                .or(setup.context.map(|tokens| tokens.to_string()))
                .unwrap_or_default(),
        ),
        ("sampling", sampling_in_force(card, &setup.sampling)),
        ("sandbox", sandbox),
        (
            "freeze",
            card.preregistration
                .digest
                .map(|digest| digest.to_string())
                .unwrap_or_default(),
        ),
    ];
    rows.into_iter()
        .filter(|(_, pin)| !pin.is_empty())
        .map(|(part, pin)| vec![part.to_owned(), pin])
        .collect()
}

fn sampling_in_force(card: &Scorecard, sampling: &Sampling) -> String {
    let mut sampling = sampling.clone();
    if card.cells.iter().any(|cell| cell.provenance.no_seed) {
        sampling.seed = None;
    }
    // Ollama puts 1 in place of the model's own values.
    if card.pins.as_ref().map(|pins| pins.server_kind()) == Some(ServerKind::Ollama) {
        sampling.temperature.get_or_insert(1.0);
        sampling.top_p.get_or_insert(1.0);
    }
    serde_json::to_string(&sampling).unwrap_or_default()
}
