//! A campaign's page.

use super::index::{Kind, Summary};
use super::parts::{self, link, table_card};
use super::scores::{self, WHOLE_TABLES};
use super::{Page, Section, cells, chain, embedded, power, speed};
use crate::base::Result;
use crate::base::text::one_line;
use crate::engine::format::Format;
use crate::engine::{Digest, Stamp};
use crate::plan::claims::{Claim, Status};
use crate::plan::{Plan, import, record};
use crate::report::table::{self, Table};
use crate::report::{caveats, markdown};
use crate::results::scorecard::{self, Evidence, Scorecard};
use maud::{Markup, html};

pub struct Sources<'a> {
    pub card: &'a Scorecard,
    pub plan: &'a Plan,
    /// The page's own.
    pub stamp: &'a Stamp,
    pub speed_receipts: Vec<(String, Digest)>,
    pub power: Vec<power::Draw>,
}

fn kind_of(card: &Scorecard) -> Kind {
    if card.evidence == Evidence::Imported {
        Kind::Imported
    } else {
        Kind::Measured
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
        @if plan.notes.is_some() || !plan.claims.is_empty() { a href="#author" { "The author's notes and claims" } }
        @if let Some(licence) = licence { (link(&record::path(*licence, import::LICENCE), "The tables' licence")) }
    };
    html! { .pair.overview { (scores::results(card)) (parts::caveats(&caveats::of(card), links)) } }
}

fn claim(claim: &Claim) -> Markup {
    let is_retracted = claim.status == Status::Retracted;
    let qualifiers = [
        ("Retracted because", claim.reason.as_slice()),
        ("Scope", claim.scope.as_slice()),
        ("Caveat", &claim.caveats),
    ];
    html! {
        .card {
            p.tags { span.tag.warn[is_retracted] { (format!("{:?}", claim.status)) } code { (one_line(&claim.id)) } }
            p { @if is_retracted { b { "Formerly claimed: " } } (one_line(&claim.text)) }
            @for (label, items) in qualifiers { @for item in items { p.aside { (label) ": " (one_line(item)) } } }
        }
    }
}

fn author(plan: &Plan) -> Markup {
    let claims = html! {
        @if !plan.claims.is_empty() {
            .entries { @for it in &plan.claims { (claim(it)) } }
            p.aside { (link("claims.md", "claims.md")) " has each claim's figures and evidence." }
        }
    };
    parts::titled("What the author says", &[claims, parts::notes(plan)])
}

fn summary(card: &Scorecard, title: &str, stamp: &Stamp) -> Summary {
    let mut results = Vec::new();
    for (suite, score) in &card.suites {
        results.extend(score.cohorts.last().map(|cohort| {
            let scorecard::Score { raw, corrected, cells, corrected_ci95, .. } = cohort.overall;
            let (heading, interval) = (table::heading(card, suite, cohort), table::interval(corrected_ci95));
            format!("{heading}: raw {raw}/{cells}, corrected {corrected}/{cells} (95% over cells: {interval}).")
        }));
        results.extend(
            score
                .pending
                .iter()
                .map(|cohort| scores::pending(suite, cohort)),
        );
    }
    let (title, subject) = (title.to_owned(), card.model.clone());
    Summary {
        format: Format::FIRST,
        kind: kind_of(card),
        title,
        subject,
        results,
        stamp: stamp.clone(),
    }
}

pub fn files(sources: &Sources) -> Result<Vec<(String, Vec<u8>)>> {
    let Sources {
        card, plan, stamp, ..
    } = sources;
    let (title, operation) = (
        card.title.as_ref().unwrap_or(&card.campaign),
        &card.operation,
    );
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
    ] = markdown::histories(card).map(|(heading, rows)| card_of(heading, &rows));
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
        card_of(
            "Pins and settings",
            &Table::new(&["part", "pin"], markdown::pins(card)),
        ),
        card_of("Deployments", &operation.deployments_table()),
        card_of("Putting the machine back", &operation.restores_table()),
    ];
    let page = Page {
        title,
        stamp: Some(stamp),
        header: header(card, title),
        sections: vec![
            section("result", "Result", overview(sources)),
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
        ],
        footer: html! {
            (parts::how_to_verify(scorecard::FILE, WHOLE_TABLES))
            script #cell-data type="application/json" { (embedded(&cells::data(sources))?) }
        },
        behaviour: Some((cells::STYLE, cells::script())),
    };
    page.with_summary(&summary(card, title, stamp))
}
