//! A comparison's page. The arms stay in their declared order, and every word comes from `findings`.

use super::chart::{self, Axis, Row};
use super::index::{Kind, Summary};
use super::parts::{self, link, percent, table_card};
use super::{Page, Section, chain};
use crate::base::Result;
use crate::base::text::{count, one_line};
use crate::engine::Stamp;
use crate::engine::format::Format;
use crate::plan::{Plan, import, record};
use crate::report::findings::{self, points};
use crate::results::comparison::{
    self, Comparison, Label, Pair, Rate, SpeedComparison, Standing, SuiteComparison,
};
use crate::results::scorecard::Evidence;
use maud::{Markup, html};

const WHOLE_TABLES: &str = "comparison.md";
/// Of one suite. Their number grows with the square of the arms'.
const MAX_PAIRS: usize = 45;

fn tag(label: Label, text: &str) -> Markup {
    html! { span.tag.key[label == Label::Controlled].warn[label != Label::Controlled] { (text) } }
}

fn comparable(contest: &SuiteComparison) -> impl Iterator<Item = &Pair> {
    contest
        .pairs
        .iter()
        .filter(|pair| pair.label != Label::NotComparable)
}

/// An arm that can be compared with no other is not drawn on their axis.
fn passes(contest: &SuiteComparison) -> Markup {
    let row = |standing: &Standing| {
        let tally = standing.tally.as_ref()?;
        comparable(contest)
            .any(|pair| [&pair.first, &pair.second].contains(&&standing.arm))
            .then(|| Row {
                label: standing.arm.clone(),
                point: tally.passes as f64 / tally.cells.max(1) as f64,
                range: Some(tally.ci95),
                other_point: None,
                text: format!(
                    "{}/{}, {}",
                    tally.passes,
                    tally.cells,
                    percent(tally.passes, tally.cells)
                ),
            })
    };
    let rows: Vec<_> = contest.standings.iter().filter_map(row).collect();
    let note = "The bar is the 95% interval over cells (Wilson). The verdict rests on the paired differences.";
    chart::figure("Passes", note, chart::ranges(&rows, &Axis::SHARE))
}

fn differences(contest: &SuiteComparison) -> Markup {
    let row = |pair: &Pair| {
        let paired = pair.paired.as_ref()?;
        let range = paired
            .ci95
            .map(|[low, high]| format!(" ({} to {})", points(low), points(high)));
        Some(Row {
            label: format!("{} less {}", pair.first, pair.second),
            point: paired.difference,
            range: paired.ci95,
            other_point: None,
            text: points(paired.difference) + &range.unwrap_or_default(),
        })
    };
    let rows: Vec<_> = comparable(contest).filter_map(row).collect();
    let note = "The bar is the 95% interval, paired by family. The dashed line is no difference.";
    chart::figure(
        "Differences, in points",
        note,
        chart::ranges(&rows, &Axis::around_zero(&rows)),
    )
}

fn result(comparison: &Comparison, contest: &SuiteComparison) -> Markup {
    html! {
        .card {
            h2.label { (one_line(&findings::heading(comparison, contest))) }
            p.verdict-text { (one_line(&findings::headline(contest))) }
            @if let [only] = &contest.pairs[..] { (pair(contest, only)) }
            (passes(contest))
            (differences(contest))
        }
    }
}

fn pair(contest: &SuiteComparison, pair: &Pair) -> Markup {
    html! {
        @if let Some(verdict) = findings::verdict(pair) { p { (one_line(&verdict)) } }
        p.aside { "This pair is " (one_line(&findings::grounds(contest, pair))) "." }
    }
}

/// A suite's only pair is on the first screen.
fn pairs(contest: &SuiteComparison) -> Markup {
    let mut by_label: Vec<_> = contest.pairs.iter().collect();
    by_label.sort_by_key(|pair| pair.label);
    html! {
        @if contest.pairs.len() > 1 {
            .entries {
                @for it in by_label.iter().take(MAX_PAIRS) {
                    .card {
                        p.tags { (tag(it.label, it.label.name())) span.tag { (one_line(&contest.suite)) } }
                        h3 { (one_line(&it.first)) " against " (one_line(&it.second)) }
                        (pair(contest, it))
                    }
                }
            }
            @if contest.pairs.len() > MAX_PAIRS {
                p.aside { (count(contest.pairs.len() - MAX_PAIRS, "more pair")) ", in " (link(WHOLE_TABLES, WHOLE_TABLES)) }
            }
        }
    }
}

fn race(race: &SpeedComparison) -> Markup {
    let row = |rate: &Rate| Row {
        label: rate.arm.clone(),
        point: rate.tokens_per_s,
        range: rate.range,
        other_point: None,
        text: format!("{:.1}", rate.tokens_per_s),
    };
    let note = match race.label {
        Label::Controlled => "Controlled. The table says how each was measured.",
        Label::Operational => {
            "Operational only: a gap belongs to the whole set-ups, which the table gives."
        }
        Label::NotComparable => return html! {},
    };
    let rows: Vec<_> = race.figures.iter().map(row).collect();
    chart::figure(
        &format!("Tokens a second, {}", race.measure.name()),
        note,
        chart::amounts(&rows),
    )
}

fn digests(comparison: &Comparison, plan: &Plan, stamp: &Stamp) -> Markup {
    let tables: Vec<_> = plan
        .design
        .compare
        .iter()
        .flat_map(|declared| &declared.files)
        .collect();
    html! {
        .card { ol.chain {
            (chain::made("This page", "is made from these files.", stamp, |_| true))
            (chain::made("The comparison", "has every figure, and is computed from these.", &comparison.stamp, |_| true))
            @for (arm, seal) in comparison.arms.iter().filter_map(|arm| Some((&arm.name, arm.seal?))) {
                (chain::step(arm, "has its own chain, down to its weights.", chain::digest(parts::sibling(arm, "its seal"), seal)))
            }
            @if !tables.is_empty() { (chain::imported(tables)) }
        } }
    }
}

pub fn files(
    comparison: &Comparison,
    plan: &Plan,
    stamp: &Stamp,
) -> Result<Vec<(String, Vec<u8>)>> {
    let title = comparison.title.as_ref().unwrap_or(&comparison.comparison);
    let each = |part: &dyn Fn(&SuiteComparison) -> Markup| html! { @for contest in &comparison.suites { (part(contest)) } };
    let licence = plan
        .design
        .compare
        .as_ref()
        .and_then(|declared| declared.files.get(import::LICENCE));
    let links = html! {
        @if plan.notes.is_some() { a href="#author" { "The author's notes" } }
        @if let Some(licence) = licence { (link(&record::path(*licence, import::LICENCE), "The tables' licence")) }
    };
    let overview = html! {
        .pair.overview {
            .stack { (each(&|contest| result(comparison, contest))) }
            (parts::caveats(&findings::caveats(comparison), links))
        }
    };
    let scores = each(&|contest| {
        html! {
            (table_card(&findings::heading(comparison, contest), &findings::of_standings(comparison, contest), WHOLE_TABLES))
            (table_card(&format!("{}, by family", contest.suite), &findings::of_families(contest), WHOLE_TABLES))
        }
    });
    let unlike = each(&|contest| {
        table_card(
            &contest.suite,
            &findings::of_differences(comparison, contest),
            WHOLE_TABLES,
        )
    });
    let speed = [
        parts::side_by_side(&comparison.speed.iter().map(race).collect::<Vec<_>>()),
        table_card(
            "How each was measured",
            &findings::of_speed(comparison),
            WHOLE_TABLES,
        ),
    ];
    let page = Page {
        title,
        stamp: Some(stamp),
        header: html! {
            p.tags {
                (Kind::Comparison.tag())
                span.tag { (one_line(&comparison.comparison)) }
                @for (label, text) in labels(comparison) { (tag(label, &text)) }
            }
            h1 { (one_line(title)) }
            @if let Some(question) = &comparison.question { p.lead { (one_line(question)) } }
        },
        sections: vec![
            Section {
                id: "result",
                name: "Result",
                body: overview,
            },
            Section::titled("pairs", "Pairs", "Pair by pair", &[each(&pairs)]),
            Section::titled("scores", "Scores", "Scores", &[scores]),
            Section::titled("differences", "Differences", "What differs", &[unlike]),
            Section::titled("speed", "Speed", "Speed", &speed),
            Section::titled(
                "author",
                "Author",
                "What the author says",
                &[parts::notes(plan)],
            ),
            Section::titled(
                "digests",
                "Digests",
                "The chain of digests",
                &[digests(comparison, plan, stamp)],
            ),
        ],
        footer: parts::how_to_verify(comparison::FILE, WHOLE_TABLES),
        behaviour: None,
    };
    let line = |contest| {
        format!(
            "{}: {}",
            findings::heading(comparison, contest),
            findings::headline(contest)
        )
    };
    let labels: Vec<_> = labels(comparison)
        .into_iter()
        .map(|(_, text)| text)
        .collect();
    let imported = comparison
        .arms
        .iter()
        .filter(|arm| arm.evidence == Evidence::Imported)
        .count();
    let imported = if imported > 0 {
        format!(", {imported} imported")
    } else {
        String::new()
    };
    page.with_summary(&Summary {
        format: Format::FIRST,
        kind: Kind::Comparison,
        title: title.clone(),
        subject: Some(format!(
            "{}{imported}: {}",
            count(comparison.arms.len(), "arm"),
            labels.join(", ")
        )),
        results: comparison.suites.iter().map(line).collect(),
        stamp: stamp.clone(),
    })
}

/// The comparison's label is its weakest pair's, so where pairs differ each label is given with its count.
fn labels(comparison: &Comparison) -> Vec<(Label, String)> {
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    for pair in comparison.suites.iter().flat_map(|contest| &contest.pairs) {
        *counts.entry(pair.label).or_default() += 1;
    }
    if counts.len() < 2 {
        return vec![(comparison.label, comparison.label.name().to_owned())];
    }
    counts
        .into_iter()
        .map(|(label, pairs)| (label, format!("{} {}", count(pairs, "pair"), label.name())))
        .collect()
}
