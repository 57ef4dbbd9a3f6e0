//! The pull request that publishes a campaign.

use super::page::{self, Page, inert};
use crate::export::source::Campaign;
use crate::plan::compare::ScoreKind;
use crate::report::table::{self, Table};
use crate::report::{caveats, markdown};
use crate::results::scorecard::{Cohort, Scorecard};
use crate::stages::scorecard::MARKDOWN_FILE;

fn cohorts(card: &Scorecard) -> impl Iterator<Item = (String, &Cohort)> {
    let named = |(suite, cohort): (&String, _)| (table::heading(card, suite, cohort), cohort);
    card.suites
        .iter()
        .flat_map(|(name, suite)| suite.cohorts.iter().map(move |cohort| (name, cohort)))
        .map(named)
}

fn results(card: &Scorecard) -> Table {
    let percent = |share: f64| format!("{:.1}%", share * 100.0);
    let row = |name: &str, cohort: &Cohort, kind: ScoreKind| {
        let all = &cohort.overall;
        let passes = kind.pick(all.raw, all.corrected);
        let tries = kind
            .pick(&all.raw_tries, &all.corrected_tries)
            .last()
            .filter(|tries| tries.k > 1);
        vec![
            name.to_owned(),
            kind.name().to_owned(),
            format!(
                "{passes}/{} ({})",
                all.cells,
                percent(passes as f64 / all.cells.max(1) as f64)
            ),
            kind.pick(all.frozen, None)
                .map(|passes| format!("{passes}/{}", all.cells))
                .unwrap_or_default(),
            table::interval(kind.pick(all.raw_ci95, all.corrected_ci95)),
            kind.pick(all.raw_clustered_ci95, all.corrected_clustered_ci95)
                .map(table::interval)
                .unwrap_or_default(),
            tries
                .map(|tries| percent(tries.pass_at_k))
                .unwrap_or_default(),
            tries
                .map(|tries| percent(tries.pass_all_k))
                .unwrap_or_default(),
        ]
    };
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
        ],
        cohorts(card).flat_map(|(name, cohort)| {
            [ScoreKind::Raw, ScoreKind::Corrected].map(|kind| row(&name, cohort, kind))
        }),
    )
}

fn pending(card: &Scorecard) -> Table {
    let rows = card.suites.iter().flat_map(|(name, suite)| {
        suite.pending.iter().map(move |it| {
            vec![
                format!("{name}, n={}", it.n),
                format!("{} of {}", it.measured, it.cells),
            ]
        })
    });
    Table::new(&["cohort", "cells measured"], rows)
}

/// Those of the scorecard, and what it says under its tables, which are folded away here.
fn all_caveats(card: &Scorecard) -> Vec<String> {
    let mut all = caveats::of(card);
    let structural = card.cells.iter().filter(|cell| cell.structural).count();
    all.extend(
        (structural > 0)
            .then(|| format!("Of the corrected passes, {structural} are passes on form alone.")),
    );
    all
}

pub fn of_campaign(campaign: &Campaign) -> String {
    let card = &campaign.card;
    let imported = if campaign.is_imported() {
        " (imported)"
    } else {
        ""
    };
    let mut page = Page::new(card.title.as_ref().unwrap_or(&card.campaign));
    card.question
        .iter()
        .for_each(|question| page.lead("Question", question));
    card.model
        .iter()
        .for_each(|model| page.lead("Model", model));
    page.section(&format!("Results{imported}"), page::table(results(card)));
    page.section("Pending", page::table(pending(card)));
    page.caveats(all_caveats(card), &campaign.plan);
    for (name, cohort) in cohorts(card) {
        let notes = table::footnotes(cohort)
            .iter()
            .map(|note| inert(note))
            .collect::<Vec<_>>()
            .join(" ");
        page.detail(
            &name,
            format!("{}\n{notes}\n", page::table(table::of_cohort(cohort))),
        );
    }
    if let Some(extended) = &card.extended {
        let body = format!(
            "{}\n{}\n",
            page::table(table::of_extended(extended)),
            table::EXTENDED_FOOTNOTE
        );
        page.detail("Extended suites (imported)", body);
    }
    card.operation
        .tables()
        .into_iter()
        .for_each(|(heading, table)| page.detail(&heading, page::table(table)));
    page.detail(
        "What was measured",
        page::table(Table::new(&["part", "pin"], markdown::pins(card))),
    );
    for (heading, table) in markdown::histories(card) {
        page.detail(&format!("{heading}{imported}"), page::table(table));
    }
    page.finish(
        &campaign.sealed.folder.name,
        campaign.sealed.seal,
        MARKDOWN_FILE,
    )
}
