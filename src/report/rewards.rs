//! Tables of scores that are numbers: each cell's, and their means.

use super::table::Table;
use crate::results::rewards::{Means, Numeric, rounded};
use crate::results::scorecard::{Cohort, Scorecard};
use std::collections::BTreeMap;

fn listed(rewards: &BTreeMap<String, f64>) -> String {
    let each: Vec<_> = rewards
        .iter()
        .map(|(key, reward)| format!("{key} {}", rounded(*reward)))
        .collect();
    each.join(", ")
}

/// What a cohort's numbers are called. Only Harbor's tests give rewards.
pub fn noun(means: &Means) -> &'static str {
    if means.mean_rewards.is_empty() {
        "score"
    } else {
        "reward"
    }
}

/// It is empty unless the tests give several rewards.
pub fn means_by_key(cohort: &Cohort) -> Table {
    let means = &cohort.overall.means.mean_rewards;
    let mut rows = Vec::new();
    if means.len() > 1 {
        for (key, mean) in means {
            rows.push(vec![key.clone(), format!("{mean:.4}")]);
        }
    }
    Table::new(&["reward", "mean"], rows)
}

/// A caveat for each suite whose graders printed scores that do not count.
pub fn unused_scores(card: &Scorecard) -> Vec<String> {
    let mut caveats = Vec::new();
    for (name, suite) in &card.suites {
        let Some(unused) = &suite.unused_scores else {
            continue;
        };
        let cell = &unused.cell;
        caveats.push(match &unused.printed {
            Some(printed) => format!(
                "The scores that the graders of {name} print are not averaged: {cell} got \
                 {printed}, which is no number from 0 to 1. The verdicts stand."
            ),
            None => format!(
                "The mean score of {name} is that of its Harbor tasks alone. To average the \
                 scores of others, such as {cell}, give them a suite of their own."
            ),
        });
    }
    caveats
}

fn shown(score: Option<f64>) -> String {
    score.map_or(String::new(), |score| rounded(score).to_string())
}

pub fn by_cell(card: &Scorecard) -> Table {
    let mut rows = Vec::new();
    for cell in &card.cells {
        let Numeric {
            score,
            raw_score,
            rewards: Some(rewards),
        } = &cell.numeric
        else {
            continue;
        };
        let all = if rewards.len() > 1 {
            listed(rewards)
        } else {
            String::new()
        };
        rows.push(vec![
            cell.id(),
            cell.corrected.name().to_owned(),
            shown(*raw_score),
            shown(*score),
            all,
        ]);
    }
    Table::new(&["cell", "verdict", "raw reward", "reward", "by key"], rows)
}
