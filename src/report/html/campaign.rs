//! A campaign's page.

pub use super::sources::Sources;

use super::page::{Page, Section, embedded};
use super::parts::{self, link, table_card};
use super::scores::{self, WHOLE_TABLES};
use super::summary::{FolderKind, Summary};
use super::{cells, chain, datasets, power, speed};
use crate::base::Result;
use crate::base::text::one_line;
use crate::engine::Stamp;
use crate::engine::format::Format;
use crate::plan::claims::{Claim, Status};
use crate::plan::{Plan, import, record};
use crate::report::datasets::{Naming, headline};
use crate::report::table::{self, Table};
use crate::report::{caveats, operation, score_tables};
use crate::results::scorecard::{self, Evidence, Scorecard};
use maud::{Markup, html};

fn kind_of(card: &Scorecard) -> FolderKind {
    if card.evidence == Evidence::Imported {
        FolderKind::Imported
    } else {
        FolderKind::Measured
    }
}

fn header(card: &Scorecard, title: &str) -> Markup {
    html! {
        p.tags {
            (kind_of(card).tag())
            span.tag { (one_line(&card.campaign)) }
            @if let Some(model) = &card.model { span.tag { (one_line(model)) } }
        }
        h1 { (one_line(title)) }
        @if let Some(question) = &card.question { p.lead { (one_line(question)) } }
    }
}

fn overview(Sources { card, plan, .. }: &Sources) -> Markup {
    let licence = plan
        .design
        .import
        .as_ref()
        .and_then(|import| import.files.get(import::LICENCE));
    let links = html! {
        @if plan.notes.is_some() || !plan.claims.is_empty() {
            a href="#author" { "The author's notes and claims" }
        }
        @if let Some(licence) = licence {
            (link(&record::path(*licence, import::LICENCE), "The tables' licence"))
        }
    };
    html! {
        .pair.overview {
            .stack { (datasets::results(card)) (scores::results(card)) }
            (parts::caveats(&caveats::of(card), links))
        }
    }
}

fn claim_card(claim: &Claim) -> Markup {
    let is_retracted = claim.status == Status::Retracted;
    let qualifiers = [
        ("Retracted because", claim.reason.as_slice()),
        ("Scope", claim.scope.as_slice()),
        ("Caveat", &claim.caveats),
    ];
    html! {
        .card {
            p.tags {
                span.tag.warn[is_retracted] { (format!("{:?}", claim.status)) }
                code { (one_line(&claim.id)) }
            }
            p { @if is_retracted { b { "Formerly claimed: " } } (one_line(&claim.text)) }
            @for (label, items) in qualifiers {
                @for item in items { p.aside { (label) ": " (one_line(item)) } }
            }
        }
    }
}

fn author(plan: &Plan) -> Markup {
    let claims = html! {
        @if !plan.claims.is_empty() {
            .entries { @for claim in &plan.claims { (claim_card(claim)) } }
            p.aside { (link("claims.md", "claims.md")) " has each claim's figures and evidence." }
        }
    };
    parts::titled("What the author says", &[claims, parts::notes(plan)])
}

fn summary(card: &Scorecard, title: &str, stamp: &Stamp) -> Summary {
    let mut results = headline::by_urgency(headline::of_all(card, Naming::Alone));
    for (suite, score) in &card.suites {
        if score.dataset.is_some() {
            continue;
        }
        if let Some(cohort) = score.cohorts.last() {
            let scorecard::Score {
                raw,
                corrected,
                cells,
                ..
            } = cohort.overall;
            let heading = score_tables::heading(card, suite, cohort);
            let interval = table::interval(cohort.overall.corrected_ci95);
            results.push(format!(
                "{heading}: raw {raw}/{cells}, corrected {corrected}/{cells} (95% over \
                 cells: {interval})."
            ));
        }
        for cohort in &score.pending {
            results.push(scores::pending(suite, cohort));
        }
    }

    Summary {
        format: Format::FIRST,
        kind: kind_of(card),
        title: title.to_owned(),
        subject: card.model.clone(),
        results,
        stamp: stamp.clone(),
    }
}

fn sections(sources: &Sources) -> Vec<Section> {
    let Sources { card, plan, .. } = sources;
    let card_of = |heading: &str, rows: &Table| table_card(heading, rows, WHOLE_TABLES);
    let [
        corrections,
        corrected,
        amendments,
        excluded,
        superseded,
        reviews,
        defects,
        missed,
    ] = score_tables::histories(card).map(|(heading, rows)| card_of(heading, &rows));
    let section = |id, name, body| Section { id, name, body };
    let is_eventless = [&amendments, &excluded, &superseded]
        .iter()
        .all(|part| part.0.is_empty());
    let eventless = html! {
        @if is_eventless && card.evidence == Evidence::Measured {
            p.card { "No attempt was excluded or superseded, and no amendment was made." }
        }
    };
    let machine = [
        card_of("Pins and settings", &score_tables::of_pins(card)),
        card_of(
            "Deployments",
            &operation::deployments_table(&card.operation),
        ),
        card_of(
            "Putting the machine back",
            &operation::restores_table(&card.operation),
        ),
    ];

    vec![
        section("result", "Result", overview(sources)),
        Section::titled(
            "datasets",
            "Data sets",
            "Scores by data set",
            &[datasets::breakdowns(card)],
        ),
        Section::titled("items", "Items", "Every item", &[datasets::item_list(card)]),
        Section::titled("cells", "Cells", "Every cell", &[scores::grids(card)]),
        Section::titled(
            "scores",
            "Scores",
            "Scores by task",
            &[scores::tables(card)],
        ),
        Section::titled(
            "corrections",
            "Corrections",
            "Raw against corrected",
            &[corrections, corrected],
        ),
        section("speed", "Speed", speed::section(card)),
        section("power", "Power", power::section(card, &sources.power)),
        Section::titled(
            "record",
            "Exclusions",
            "Exclusions and amendments",
            &[amendments, excluded, superseded, eventless],
        ),
        Section::titled(
            "failures",
            "Failures",
            "Failures and reviews",
            &[missed, defects, reviews],
        ),
        Section::titled(
            "machine",
            "Machine",
            "What was measured, and on what",
            &machine,
        ),
        section("author", "Author", author(plan)),
        Section::titled(
            "digests",
            "Digests",
            "The chain of digests",
            &[html! { .card { (chain::of_campaign(sources)) } }],
        ),
    ]
}

pub fn files(sources: &Sources) -> Result<Vec<(String, Vec<u8>)>> {
    let Sources { card, stamp, .. } = sources;
    let title = card.title.as_ref().unwrap_or(&card.campaign);
    let page = Page {
        title,
        stamp: Some(stamp),
        header: header(card, title),
        sections: sections(sources),
        footer: html! {
            (parts::how_to_verify(scorecard::FILE, WHOLE_TABLES))
            script #cell-data type="application/json" { (embedded(&cells::data(sources))?) }
        },
        behaviour: Some((cells::STYLE, cells::script())),
    };
    page.with_summary(&summary(card, title, stamp))
}
