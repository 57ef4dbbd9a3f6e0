//! The tables of a comparison's arms: their standings, settings, speeds and seals.

use crate::base::text::count;
use crate::report::score_tables::imported_mark;
use crate::report::table::{Table, figure, interval};
use crate::results::comparison::{
    Comparison, Factor, Label, Rate, Setting, SuiteComparison, Tally,
};

pub fn heading(comparison: &Comparison, suite: &SuiteComparison) -> String {
    let grader = comparison
        .grader
        .as_ref()
        .map(|arm| format!(", all graded as {arm} is"))
        .unwrap_or_default();
    let items = match suite.items {
        Some(_) => format!(", {}", count(suite.families.len(), "item")),
        None => String::new(),
    };
    format!(
        "{}{items}, n={}, {} scores{grader}",
        suite.suite,
        suite.n,
        comparison.score.name()
    )
}

const STANDINGS: [&str; 13] = [
    "rank",
    "arm",
    "passes",
    "Wilson 95%",
    "clustered 95%",
    "cut",
    "no answer",
    "mean score",
    "its 95%",
    "own raw",
    "own corrected",
    "median s",
    "tokens",
];

/// The columns after an arm's rank and name.
fn tally_columns(suite: &SuiteComparison, tally: &Tally) -> Vec<String> {
    let share = |passes: usize| format!("{passes}/{}", tally.cells);
    let number = |number: Option<usize>| number.map_or(String::new(), |it| it.to_string());
    let score_range = tally
        .mean_score_ci95
        .map(|[low, high]| format!("{low:.4} to {high:.4}"));

    // For a data set, the columns that would only repeat others are left empty.
    let mut clustered = tally.clustered_ci95.map(interval).unwrap_or_default();
    let mut own = [Some(tally.raw), tally.corrected];
    if suite.items.is_some() {
        if suite.n == 1 {
            clustered.clear();
        }
        let mut tallies = suite.standings.iter().flat_map(|standing| &standing.tally);
        if tallies.all(|it| it.raw == it.passes && it.corrected == Some(it.passes)) {
            own = [None, None];
        }
    }
    let [raw, corrected] = own.map(|passes| passes.map(share).unwrap_or_default());

    vec![
        share(tally.passes),
        interval(tally.ci95),
        clustered,
        number(tally.cut),
        number(tally.no_answer),
        figure(tally.mean_score, 4),
        score_range.unwrap_or_default(),
        raw,
        corrected,
        figure(tally.median_wall_s, 2),
        figure(tally.median_tokens, 0),
    ]
}

pub fn of_standings(comparison: &Comparison, suite: &SuiteComparison) -> Table {
    let mut rows = Vec::new();
    for (standing, arm) in suite.standings.iter().zip(&comparison.arms) {
        let rank = standing.rank.map_or(String::new(), |rank| rank.to_string());
        let mut row = vec![rank, format!("{}{}", arm.name, imported_mark(arm.evidence))];
        match &standing.tally {
            Some(tally) => row.extend(tally_columns(suite, tally)),
            None => row.push("none".to_owned()),
        }
        row.resize(STANDINGS.len(), String::new());
        rows.push(row);
    }
    Table::new(&STANDINGS, rows)
}

/// Each factor that differs or is unknown, with a row for each of its values.
pub fn of_differences(comparison: &Comparison, suite: &SuiteComparison) -> Table {
    let mut rows = Vec::new();
    for factor in Factor::of_suite(suite.items.is_some()) {
        let mut values: Vec<(Option<&Setting>, Vec<&str>)> = Vec::new();
        for (arm, standing) in comparison.arms.iter().zip(&suite.standings) {
            let value = arm.settings.get(&factor).or(standing.settings.get(&factor));
            let digest = value.map(|setting| setting.digest);
            match values
                .iter_mut()
                .find(|(known, _)| known.map(|setting| setting.digest) == digest)
            {
                Some((_, arms)) => arms.push(&arm.name),
                None => values.push((value, vec![&arm.name])),
            }
        }
        for (index, (value, arms)) in values
            .iter()
            .enumerate()
            .filter(|(_, (value, _))| values.len() > 1 || value.is_none())
        {
            rows.push(vec![
                if index == 0 {
                    factor.name()
                } else {
                    String::new()
                },
                if values.len() > 1 {
                    arms.join(", ")
                } else {
                    "all".to_owned()
                },
                value.map_or("unknown".to_owned(), |value| value.shown.clone()),
            ]);
        }
    }
    Table::new(&["factor", "arms", "value"], rows)
}

/// What a figure of speed was measured under.
fn conditions(rate: &Rate) -> String {
    let load = [
        rate.concurrency.map(|level| format!("concurrency {level}")),
        rate.prompt_tokens
            .zip(rate.output_tokens)
            .map(|(prompt, output)| format!("{prompt} tokens in and {output} out")),
    ];
    load.into_iter()
        .flatten()
        .chain(rate.settings.values().map(|setting| setting.shown.clone()))
        .collect::<Vec<_>>()
        .join("; ")
}

pub fn of_speed(comparison: &Comparison) -> Table {
    let rows = comparison.speed.iter().flat_map(|speed| {
        speed.figures.iter().map(|rate| {
            let range = rate
                .range
                .map(|[low, high]| format!(" ({low:.1} to {high:.1})"))
                .unwrap_or_default();
            let label = if speed.label == Label::Operational {
                "operational only"
            } else {
                speed.label.name()
            };
            vec![
                speed.measure.name().to_owned(),
                label.to_owned(),
                rate.arm.clone(),
                format!("{:.1}{range}", rate.tokens_per_s),
                conditions(rate),
            ]
        })
    });
    Table::new(&["measure", "label", "arm", "tok/s", "measured with"], rows)
}

pub fn of_seals(comparison: &Comparison) -> Table {
    let rows = comparison
        .arms
        .iter()
        .filter_map(|arm| Some(vec![arm.name.clone(), arm.seal?.to_string()]));
    Table::new(&["arm", "seal"], rows)
}
