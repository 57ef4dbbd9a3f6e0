//! A comparison's page.
//! The arms stay in their declared order, and every word comes from `findings`.

use super::chain;
use super::chart::{self, Row};
use super::page::{Page, Section};
use super::parts::{self, link, table_card};
use super::standings;
use super::summary::{FolderKind, Summary};
use crate::base::Result;
use crate::base::text::{count, one_line};
use crate::engine::Stamp;
use crate::engine::format::Format;
use crate::plan::{Plan, import, record};
use crate::report::findings;
use crate::results::comparison::{self, Comparison, Label, Pair, SpeedComparison, SuiteComparison};
use crate::results::scorecard::Evidence;
use maud::{Markup, html};

const WHOLE_TABLES: &str = "comparison.md";
/// Of one suite. Their number grows with the square of the arms'.
const MAX_PAIRS: usize = 45;

fn tag(label: Label, text: &str) -> Markup {
    html! { span.tag.key[label == Label::Controlled].warn[label != Label::Controlled] { (text) } }
}

fn result(comparison: &Comparison, suite: &SuiteComparison) -> Markup {
    html! {
        .card {
            h2.label { (one_line(&findings::heading(comparison, suite))) }
            p.verdict-text { (one_line(&findings::headline(suite))) }
            @if let [only] = &suite.pairs[..] { (pair_text(suite, only)) }
            (standings::passes(suite))
            (standings::differences(suite))
            (standings::score_differences(suite))
        }
    }
}

fn pair_text(suite: &SuiteComparison, pair: &Pair) -> Markup {
    html! {
        @for paragraph in findings::verdict(suite, pair) { p { (one_line(&paragraph)) } }
        p.aside { "This pair is " (one_line(&findings::grounds(suite, pair))) "." }
    }
}

/// A suite's only pair is on the first screen.
fn pairs(suite: &SuiteComparison) -> Markup {
    let mut by_label: Vec<_> = suite.pairs.iter().collect();
    by_label.sort_by_key(|pair| pair.label);
    html! {
        @if suite.pairs.len() > 1 {
            .entries {
                @for pair in by_label.iter().take(MAX_PAIRS) {
                    .card {
                        p.tags {
                            (tag(pair.label, pair.label.name()))
                            span.tag { (one_line(&suite.suite)) }
                        }
                        h3 { (one_line(&pair.first)) " against " (one_line(&pair.second)) }
                        (pair_text(suite, pair))
                    }
                }
            }
            @if suite.pairs.len() > MAX_PAIRS {
                p.aside {
                    (count(suite.pairs.len() - MAX_PAIRS, "more pair")) ", in "
                        (link(WHOLE_TABLES, WHOLE_TABLES))
                }
            }
        }
    }
}

fn speed_chart(speed: &SpeedComparison) -> Markup {
    let rows: Vec<_> = speed
        .figures
        .iter()
        .map(|rate| Row {
            label: rate.arm.clone(),
            point: rate.tokens_per_s,
            range: rate.range,
            other_point: None,
            text: format!("{:.1}", rate.tokens_per_s),
        })
        .collect();
    let note = match speed.label {
        Label::Controlled => "Controlled. The table says how each was measured.",
        Label::Operational => {
            "Operational only: a gap belongs to the whole set-ups, which the table gives."
        }
        Label::NotComparable => return html! {},
    };

    chart::figure(
        &format!("Tokens a second, {}", speed.measure.name()),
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
    let computed = chain::made(
        "The comparison",
        "has every figure, and is computed from these.",
        &comparison.stamp,
        |_| true,
    );

    html! {
        .card { ol.chain {
            (chain::made("This page", "is made from these files.", stamp, |_| true))
            (computed)
            @for arm in &comparison.arms {
                @if let Some(seal) = arm.seal {
                    @let seal = chain::digest(parts::sibling(&arm.name, "its seal"), seal);
                    (chain::step(&arm.name, "has its own chain, down to its weights.", seal))
                }
            }
            @if !tables.is_empty() { (chain::imported(tables)) }
        } }
    }
}

fn by_suite(comparison: &Comparison, part: impl Fn(&SuiteComparison) -> Markup) -> Markup {
    html! { @for suite in &comparison.suites { (part(suite)) } }
}

fn scores(comparison: &Comparison, suite: &SuiteComparison) -> Markup {
    let heading = findings::heading(comparison, suite);
    let standings = findings::of_standings(comparison, suite);
    html! {
        (table_card(&heading, &standings, WHOLE_TABLES))
        @for (title, table) in findings::breakdowns(suite) {
            @let title = format!("{}: {}", suite.suite, title.to_lowercase());
            (table_card(&title, &table, WHOLE_TABLES))
        }
    }
}

fn overview(comparison: &Comparison, plan: &Plan) -> Markup {
    let licence = plan
        .design
        .compare
        .as_ref()
        .and_then(|declared| declared.files.get(import::LICENCE));
    let links = html! {
        @if plan.notes.is_some() { a href="#author" { "The author's notes" } }
        @if let Some(licence) = licence {
            (link(&record::path(*licence, import::LICENCE), "The tables' licence"))
        }
    };
    html! {
        .pair.overview {
            .stack { @for suite in &comparison.suites { (result(comparison, suite)) } }
            (parts::caveats(&findings::caveats(comparison), links))
        }
    }
}

fn sections(comparison: &Comparison, plan: &Plan, stamp: &Stamp) -> Vec<Section> {
    let scores = by_suite(comparison, |suite| scores(comparison, suite));
    let unlike = by_suite(comparison, |suite| {
        table_card(
            &suite.suite,
            &findings::of_differences(comparison, suite),
            WHOLE_TABLES,
        )
    });
    let speed = [
        parts::side_by_side(&comparison.speed.iter().map(speed_chart).collect::<Vec<_>>()),
        table_card(
            "How each was measured",
            &findings::of_speed(comparison),
            WHOLE_TABLES,
        ),
    ];

    vec![
        Section {
            id: "result",
            name: "Result",
            body: overview(comparison, plan),
        },
        Section::titled(
            "pairs",
            "Pairs",
            "Pair by pair",
            &[by_suite(comparison, pairs)],
        ),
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
    ]
}

pub fn files(
    comparison: &Comparison,
    plan: &Plan,
    stamp: &Stamp,
) -> Result<Vec<(String, Vec<u8>)>> {
    let title = comparison.title.as_ref().unwrap_or(&comparison.comparison);
    let header = html! {
        p.tags {
            (FolderKind::Comparison.tag())
            span.tag { (one_line(&comparison.comparison)) }
            @for (label, text) in labels(comparison) { (tag(label, &text)) }
        }
        h1 { (one_line(title)) }
        @if let Some(question) = &comparison.question { p.lead { (one_line(question)) } }
    };
    let page = Page {
        title,
        stamp: Some(stamp),
        header,
        sections: sections(comparison, plan, stamp),
        footer: parts::how_to_verify(comparison::FILE, WHOLE_TABLES),
        behaviour: None,
    };
    page.with_summary(&summary(comparison, title, stamp))
}

fn summary(comparison: &Comparison, title: &str, stamp: &Stamp) -> Summary {
    let mut results = Vec::new();
    for suite in &comparison.suites {
        let heading = findings::heading(comparison, suite);
        results.push(format!("{heading}: {}", findings::headline(suite)));
    }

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
    Summary {
        format: Format::FIRST,
        kind: FolderKind::Comparison,
        title: title.to_owned(),
        subject: Some(format!(
            "{}{imported}: {}",
            count(comparison.arms.len(), "arm"),
            labels.join(", ")
        )),
        results,
        stamp: stamp.clone(),
    }
}

/// The comparison's label is its weakest pair's, so where pairs differ each label is given with its
/// count.
fn labels(comparison: &Comparison) -> Vec<(Label, String)> {
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    for pair in comparison.suites.iter().flat_map(|suite| &suite.pairs) {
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
