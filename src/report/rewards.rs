//! Scores that are numbers: each cell's, and their means. Today these are the rewards of Harbor tasks.

use super::table::Table;
use crate::results::rewards::{Numeric, rounded};
use crate::results::scorecard::{Cohort, Scorecard};
use std::collections::BTreeMap;

fn listed(rewards: &BTreeMap<String, f64>) -> String {
    let each: Vec<_> = rewards
        .iter()
        .map(|(key, reward)| format!("{key} {}", rounded(*reward)))
        .collect();
    each.join(", ")
}

/// It is empty unless the tests give several rewards.
pub fn means_by_key(cohort: &Cohort) -> Table {
    let means = cohort
        .overall
        .means
        .mean_rewards
        .iter()
        .filter(|_| cohort.overall.means.mean_rewards.len() > 1);
    Table::new(
        &["reward", "mean"],
        means.map(|(key, mean)| vec![key.clone(), format!("{mean:.4}")]),
    )
}

pub fn by_cell(card: &Scorecard) -> Table {
    let shown = |score: Option<f64>| {
        score
            .map(|score| rounded(score).to_string())
            .unwrap_or_default()
    };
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
