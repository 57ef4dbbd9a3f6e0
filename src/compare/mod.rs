//! Sets arms against each other: what may be compared, what differs, and what the data shows.

pub mod arm;
mod breakdown;
mod family;
mod items;
mod outcome;
mod rates;
mod series;
pub mod settings;
mod shared;
mod speed;
mod suites;
pub mod summaries;
pub mod table;

pub use series::Value;
pub use suites::suite_of;

use crate::base::Result;
use crate::engine::Stamp;
use crate::engine::format::Format;
use crate::plan::compare::{ScoreKind, Terms};
use crate::results::comparison::{
    Comparison, Factor, LEVEL, Label, Obstacle, Pair, SuiteComparison,
};
use crate::stats::paired;
use arm::Arm;
use shared::SharedCells;

/// With one grader for all, the kind only says which of that arm's graders it is.
pub fn regrading_kind(terms: &Terms) -> ScoreKind {
    terms.score.unwrap_or(ScoreKind::Corrected)
}

/// Corrected, unless an arm has no such score, or only the corrections stand between the arms'
/// graders.
fn kind_of(shared_cells: &[SharedCells], terms: &Terms) -> ScoreKind {
    if terms.score.is_some() || terms.grader.is_some() {
        return regrading_kind(terms);
    }
    if shared_cells.iter().any(SharedCells::needs_raw_scores) {
        ScoreKind::Raw
    } else {
        ScoreKind::Corrected
    }
}

/// A difference is shown only if the test, allowing for all the others, and the interval agree on
/// it.
fn better(pair: &Pair, difference: f64, ci95: Option<[f64; 2]>, p: f64) -> Option<String> {
    let is_shown = p < LEVEL && ci95.is_none_or(|[low, high]| low > 0.0 || high < 0.0);
    if !is_shown {
        return None;
    }
    let arm = if difference > 0.0 {
        &pair.first
    } else {
        &pair.second
    };
    Some(arm.clone())
}

fn decide_on_passes(suites: &mut [SuiteComparison]) {
    let pairs = suites.iter_mut().flat_map(|suite| &mut suite.pairs);
    let tested: Vec<_> = pairs
        .filter(|pair| pair.obstacle.is_none())
        .filter_map(|pair| Some((pair.paired.clone()?, pair)))
        .collect();
    let ps: Vec<_> = tested.iter().map(|(paired, _)| paired.p).collect();
    for ((paired, pair), p) in tested.into_iter().zip(paired::holm(&ps)) {
        pair.adjusted_p = Some(p);
        pair.better = better(pair, paired.difference, paired.ci95, p);
    }
}

/// Apart from the tests on passes, whose findings must not depend on whether there are scores.
fn decide_on_scores(suites: &mut [SuiteComparison]) {
    let pairs = suites.iter_mut().flat_map(|suite| &mut suite.pairs);
    let tested: Vec<_> = pairs
        .filter_map(|pair| Some((pair.scores.take()?, pair)))
        .collect();
    let ps: Vec<_> = tested.iter().map(|(test, _)| test.paired.p).collect();
    for ((mut test, pair), p) in tested.into_iter().zip(paired::holm(&ps)) {
        test.adjusted_p = p;
        test.better = better(pair, test.paired.difference, test.paired.ci95, p);
        pair.scores = Some(test);
    }
}

/// Arms are ranked only if every pair that has tallies is controlled.
fn rank(suite: &mut SuiteComparison) {
    let tallied: Vec<_> = suite
        .pairs
        .iter()
        .filter(|pair| {
            !matches!(
                pair.obstacle,
                Some(Obstacle::NoSharedCohort | Obstacle::NoSharedScore)
            )
        })
        .collect();
    if tallied.is_empty() || tallied.iter().any(|pair| pair.label != Label::Controlled) {
        return;
    }

    for standing in &mut suite.standings {
        if standing.tally.is_none() {
            continue;
        }
        let arm = &standing.arm;
        let losses = tallied
            .iter()
            .filter(|pair| pair.has_arm(arm))
            .filter(|pair| pair.better.as_ref().is_some_and(|better| better != arm))
            .count();
        standing.rank = Some(1 + losses);
    }
}

/// The caller adds what only a published comparison has, such as its title.
pub fn compare(name: &str, arms: &[Arm], terms: &Terms, stamp: Stamp) -> Result<Comparison> {
    let shared_cells = shared::by_suite(arms, terms)?;
    let score = kind_of(&shared_cells, terms);
    let mut suites: Vec<_> = shared_cells
        .iter()
        .map(|cells| cells.compare(arms, terms, score))
        .collect();
    decide_on_passes(&mut suites);
    decide_on_scores(&mut suites);
    for suite in &mut suites {
        rank(suite);
    }

    let pairs = || suites.iter().flat_map(|suite| &suite.pairs);
    let has_unknown_prompts = pairs().any(|pair| pair.unknown.contains(&Factor::Prompts));
    Ok(Comparison {
        format: Format::FIRST,
        comparison: name.to_owned(),
        title: None,
        question: None,
        credit: None,
        preregistration: Default::default(),
        label: pairs()
            .map(|pair| pair.label)
            .max()
            .unwrap_or(Label::NotComparable),
        score,
        grader: terms.grader.clone(),
        same_tasks: if has_unknown_prompts {
            terms.same_tasks.clone()
        } else {
            None
        },
        arms: arms.iter().map(|arm| arm.row.clone()).collect(),
        speed: speed::comparisons(arms),
        suites,
        stamp,
    })
}
