//! The pull request that publishes a campaign.

use super::page::{self, Page, inert};
use crate::export::source::Campaign;
use crate::plan::compare::ScoreKind;
use crate::report::datasets::groups;
use crate::report::table::{self, Table};
use crate::report::{caveats, operation, score_tables};
use crate::results::scorecard::{self, Cohort, Scorecard};
use crate::stages::scorecard::MARKDOWN_FILE;

/// A column of a user's table may give each item a group of its own.
const MAX_GROUPS: usize = 20;

/// Each with its heading.
fn cohorts(card: &Scorecard) -> Vec<(String, &Cohort)> {
    let mut cohorts = Vec::new();
    for (suite, score) in &card.suites {
        for cohort in &score.cohorts {
            cohorts.push((score_tables::heading(card, suite, cohort), cohort));
        }
    }
    cohorts
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn result_row(campaign: &Campaign, name: &str, cohort: &Cohort, kind: ScoreKind) -> Vec<String> {
    let all = &cohort.overall;
    let passes = kind.pick(all.raw, all.corrected);
    let share = percent(passes as f64 / all.cells.max(1) as f64);
    let frozen = kind.pick(all.frozen, None);
    let clustered = kind.pick(all.raw_clustered_ci95, all.corrected_clustered_ci95);
    let tries = kind.pick(&all.raw_tries, &all.corrected_tries);
    let tries = tries.last().filter(|tries| tries.k > 1);
    let means = &all.means;
    let mean = kind.pick(means.raw_mean_score, None).or(means.mean_score);
    let is_of_items = all.no_answer.is_some();
    let cut = if is_of_items {
        all.cut().to_string()
    } else {
        String::new()
    };
    let no_answer = campaign.no_answer(all, kind);
    // Items that were asked once are independent.
    let clustered = clustered.filter(|_| !is_of_items || cohort.n > 1);
    let interval = if is_of_items {
        table::close_interval
    } else {
        table::interval
    };

    vec![
        name.to_owned(),
        kind.name().to_owned(),
        format!("{passes}/{} ({share})", all.cells),
        frozen.map_or(String::new(), |passes| format!("{passes}/{}", all.cells)),
        interval(kind.pick(all.raw_ci95, all.corrected_ci95)),
        clustered.map(interval).unwrap_or_default(),
        tries.map_or(String::new(), |tries| percent(tries.pass_at_k)),
        tries.map_or(String::new(), |tries| percent(tries.pass_all_k)),
        table::figure(mean, 4),
        cut,
        no_answer.map_or(String::new(), |replies| replies.to_string()),
    ]
}

fn results(campaign: &Campaign) -> Table {
    let mut rows = Vec::new();
    for (name, cohort) in cohorts(&campaign.card) {
        rows.push(result_row(campaign, &name, cohort, ScoreKind::Raw));
        rows.push(result_row(campaign, &name, cohort, ScoreKind::Corrected));
    }
    Table::new(
        &[
            "cohort",
            "verdicts",
            "passed",
            "as frozen",
            "95%, Wilson",
            "95%, clustered by family",
            "pass@n",
            "pass^n",
            "mean score",
            "cut",
            "no answer",
        ],
        rows,
    )
}

/// By task, or for a data set by group.
fn breakdown(cohort: &Cohort) -> String {
    let (table, notes) = if cohort.groups.is_empty() {
        (
            score_tables::of_cohort(cohort),
            score_tables::footnotes(cohort),
        )
    } else {
        (
            groups::table(cohort, MAX_GROUPS),
            groups::footnotes(cohort, MAX_GROUPS, scorecard::FILE),
        )
    };
    let notes: Vec<_> = notes.iter().map(|note| inert(note)).collect();
    format!("{}\n{}\n", page::table(table), notes.join(" "))
}

fn pending(card: &Scorecard) -> Table {
    let rows = card.suites.iter().flat_map(|(name, suite)| {
        suite.pending.iter().map(move |pending| {
            vec![
                format!("{name}, n={}", pending.n),
                format!("{} of {}", pending.measured, pending.cells),
            ]
        })
    });
    Table::new(&["cohort", "cells measured"], rows)
}

/// Those of the scorecard, and what it says under its tables, which are folded away here.
fn all_caveats(card: &Scorecard) -> Vec<String> {
    let mut all = caveats::of(card);
    let structural = card.cells.iter().filter(|cell| cell.structural).count();
    if structural > 0 {
        all.push(format!(
            "Of the corrected passes, {structural} are passes on form alone."
        ));
    }
    all
}

pub fn of_campaign(campaign: &Campaign) -> String {
    let card = &campaign.card;
    let imported = score_tables::imported_mark(card.evidence);
    let mut page = Page::new(card.title.as_ref().unwrap_or(&card.campaign));
    if let Some(question) = &card.question {
        page.lead("Question", question);
    }
    if let Some(model) = &card.model {
        page.lead("Model", model);
    }

    page.section(
        &format!("Results{imported}"),
        page::table(results(campaign)),
    );
    page.section("Pending", page::table(pending(card)));
    page.caveats(all_caveats(card), &campaign.plan);

    for (name, cohort) in cohorts(card) {
        page.detail(&name, breakdown(cohort));
    }
    if let Some(extended) = &card.extended {
        let body = format!(
            "{}\n{}\n",
            page::table(score_tables::of_extended(extended)),
            score_tables::EXTENDED_FOOTNOTE
        );
        page.detail("Extended suites (imported)", body);
    }
    for (heading, table) in operation::tables(&card.operation) {
        page.detail(&heading, page::table(table));
    }
    page.detail(
        "What was measured",
        page::table(score_tables::of_pins(card)),
    );
    for (heading, table) in score_tables::histories(card) {
        page.detail(&format!("{heading}{imported}"), page::table(table));
    }
    page.finish(
        &campaign.sealed.folder.name,
        campaign.sealed.seal,
        MARKDOWN_FILE,
    )
}
