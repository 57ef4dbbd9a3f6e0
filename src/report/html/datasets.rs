//! A data set on a campaign's page. The page holds no item: its script loads them.

use super::chart::{self, Axis, Row};
use super::parts;
use super::scores::{self, WHOLE_TABLES};
use crate::base::text::{one_line, shorten};
use crate::report::datasets::{Naming, Set, groups, headline};
use crate::report::score_tables;
use crate::report::table::{close_interval, figure};
use crate::results::scorecard::{Cohort, Score, Scorecard};
use maud::{Markup, html};

const MAX_CHARTED_GROUPS: usize = 40;
const MAX_LABEL_CHARS: usize = 80;

fn row(label: String, passes: usize, score: &Score, range: [f64; 2]) -> Row {
    Row {
        label,
        point: passes as f64 / score.cells.max(1) as f64,
        range: Some(range),
        other_point: None,
        text: close_interval(range),
    }
}

fn intervals(cohort: &Cohort) -> Markup {
    let score = &cohort.overall;
    let mut rows = Vec::new();
    let mut label = "Right";
    if score.changed > 0 {
        rows.push(row("Raw".to_owned(), score.raw, score, score.raw_ci95));
        label = "Corrected";
    }
    let passes = score.corrected;
    rows.push(row(label.to_owned(), passes, score, score.corrected_ci95));

    let mut note = "Wilson's, which takes every reply to be independent.".to_owned();
    if let Some(range) = score.corrected_clustered_ci95
        && cohort.n > 1
    {
        rows.push(row(format!("{label}, clustered"), passes, score, range));
        note += " The clustered one allows that an item's replicates are alike.";
    }
    chart::figure("95% interval", &note, chart::ranges(&rows, &Axis::SHARE))
}

fn figures(score: &Score) -> Vec<(&'static str, usize)> {
    let mut figures = Vec::new();
    if let Some(passes) = score.frozen {
        figures.push(("Scorer as frozen", passes));
    }
    if score.changed > 0 {
        figures.extend([("Raw", score.raw), ("Corrected", score.corrected)]);
    } else {
        figures.push(("Right", score.raw));
    }
    figures
}

fn facts(set: &Set, score: &Score) -> Markup {
    let mut mean = None;
    if groups::has_partial_scores(score) {
        mean = Some(groups::mean_score(score));
    }
    let median = format!(
        "{} tokens, {} s",
        figure(score.median_tokens, 0),
        figure(score.median_wall_s, 2)
    );
    parts::facts(&[
        ("Mean score", mean),
        ("Items", Some(set.facts.items.to_string())),
        ("Cut", Some(score.cut().to_string())),
        ("No answer", score.no_answer.map(|count| count.to_string())),
        ("Unscored", Some(score.unscored.to_string())),
        ("Median reply", Some(median)),
    ])
}

/// A sentence of mmbt's own, in which backticks mark code.
fn with_code(sentence: &str) -> Markup {
    html! {
        @for (index, part) in sentence.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn result(set: &Set, cohort: &Cohort) -> Markup {
    let score = &cohort.overall;
    let headline = headline::of(set);
    html! {
        .card {
            h2.label { (one_line(&score_tables::heading(set.card, set.name, cohort))) }
            (scores::large_figures(&figures(score), score.cells))
            @if headline.has_advice { p.notice { (with_code(&headline.text)) } }
            (intervals(cohort))
            (facts(set, score))
        }
    }
}

/// Each set's largest complete cohort, and what is pending.
pub fn results(card: &Scorecard) -> Markup {
    html! {
        @for set in Set::all(card, Naming::Alone) {
            @if let Some(cohort) = set.cohort() { (result(&set, cohort)) }
            @for cohort in &set.score.pending {
                p.card { (one_line(&scores::pending(set.name, cohort))) }
            }
        }
    }
}

fn by_group(cohort: &Cohort) -> Markup {
    let mut rows = Vec::new();
    for (name, score) in groups::shown(cohort, MAX_CHARTED_GROUPS) {
        rows.push(scores::share_row(&shorten(name, MAX_LABEL_CHARS), score));
    }
    let title = if rows.len() < cohort.groups.len() {
        format!("The worst {} of {} groups", rows.len(), cohort.groups.len())
    } else {
        "Right, by group".to_owned()
    };
    scores::shares(&title, &rows)
}

fn table(heading: &str, cohort: &Cohort) -> Markup {
    let most = parts::MAX_ROWS - 1;
    let notes = groups::footnotes(cohort, most, WHOLE_TABLES);
    html! {
        (parts::table(heading, &groups::table(cohort, most), WHOLE_TABLES))
        @if !notes.is_empty() { p.aside { (notes.join(" ")) } }
    }
}

fn breakdown(set: &Set) -> Markup {
    let heading_of = |cohort| one_line(&score_tables::heading(set.card, set.name, cohort));
    html! {
        .card {
            h3 { (set.cohort().map_or(set.label(), heading_of)) }
            @let credits = set.credits();
            @if !credits.is_empty() { .aside { @for credit in credits { p { (credit) } } } }
            @if let Some((largest, smaller)) = set.score.cohorts.split_last() {
                (by_group(largest))
                (table(&heading_of(largest), largest))
                @for cohort in smaller.iter().rev() {
                    details {
                        summary { (heading_of(cohort)) }
                        .stack { (table(&heading_of(cohort), cohort)) }
                    }
                }
            } @else {
                p { "No cohort is complete yet." }
            }
        }
    }
}

pub fn breakdowns(card: &Scorecard) -> Markup {
    html! { @for set in Set::all(card, Naming::Alone) { (breakdown(&set)) } }
}

/// The script fills it.
pub fn item_list(card: &Scorecard) -> Markup {
    html! {
        @if card.has_datasets() {
            noscript {
                p { "The list of items needs JavaScript. " code { "mmbt show" } " shows any item." }
            }
            .card #item-list {}
        }
    }
}
