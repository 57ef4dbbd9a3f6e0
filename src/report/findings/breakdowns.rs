//! Where a suite's passes are: by task, or by group and in a few items.

use crate::base::text::{count, shell_word, shorten};
use crate::report::table::Table;
use crate::results::comparison::{ItemBreakdown, Subtotal, SuiteComparison};
use std::cmp::Reverse;

/// A `group` column may have a value for each item.
const MAX_GROUPS: usize = 16;
const MAX_NAME_CHARS: usize = 60;

/// "2/3", or "2/3, score 0.850".
fn result(passes: usize, cells: usize, score: Option<f64>) -> String {
    let score = score.map_or(String::new(), |score| format!(", score {score:.3}"));
    format!("{passes}/{cells}{score}")
}

fn header<'a>(first: &'a str, suite: &'a SuiteComparison) -> Vec<&'a str> {
    let arms = suite.standings.iter().map(|standing| standing.arm.as_str());
    [first].into_iter().chain(arms).collect()
}

fn of_tasks(suite: &SuiteComparison) -> Table {
    let mut rows = Vec::new();
    for (index, task) in suite.families.iter().enumerate() {
        let mut row = vec![task.clone()];
        for standing in &suite.standings {
            let shown = standing.tally.as_ref().and_then(|tally| {
                let score = tally.score_by_family.get(index).copied();
                Some(result(
                    *tally.by_family.get(index)?,
                    suite.n as usize,
                    score,
                ))
            });
            row.push(shown.unwrap_or_default());
        }
        rows.push(row);
    }
    Table::new(&header("task", suite), rows)
}

fn row(
    suite: &SuiteComparison,
    name: &str,
    items: usize,
    arms: &[Option<Subtotal>],
) -> Vec<String> {
    let cells = items.saturating_mul(suite.n as usize);
    let mut row = vec![shorten(name, MAX_NAME_CHARS)];
    for arm in arms {
        let shown = arm
            .as_ref()
            .map(|arm| result(arm.passes, cells, arm.mean_score));
        row.push(shown.unwrap_or_default());
    }
    row.resize(1 + suite.standings.len(), String::new());
    row
}

fn of_groups(suite: &SuiteComparison, items: &ItemBreakdown) -> (String, Table) {
    let mut groups: Vec<_> = items.groups.iter().collect();
    let mut title = "By group".to_owned();
    if groups.len() > MAX_GROUPS {
        title += &format!(" (the {MAX_GROUPS} largest of {})", groups.len());
        groups.sort_by_key(|group| Reverse(group.items));
        groups.truncate(MAX_GROUPS);
    }
    let rows = groups
        .iter()
        .map(|group| row(suite, &group.name, group.items, &group.arms));
    (title, Table::new(&header("group", suite), rows))
}

fn of_examples(suite: &SuiteComparison, items: &ItemBreakdown) -> (String, Table) {
    let mut header = header("item", suite);
    header.push("to read the worst reply");

    let mut rows = Vec::new();
    for example in &items.examples {
        let mut row = row(suite, &example.item, 1, &example.arms);
        row.push(format!("mmbt show {}", shell_word(&example.cell)));
        rows.push(row);
    }
    let mut title = format!("The arms differ on {}", count(items.differing, "item"));
    if rows.len() < items.differing {
        title += ", such as these";
    }
    (title, Table::new(&header, rows))
}

/// Each with its title. None grows with the number of items.
pub fn breakdowns(suite: &SuiteComparison) -> Vec<(String, Table)> {
    match &suite.items {
        Some(items) => vec![of_groups(suite, items), of_examples(suite, items)],
        None => vec![("By task".to_owned(), of_tasks(suite))],
    }
}
