//! A data set has too many items to list, so its arms are shown by group and by a few examples.

use super::series::{Series, Value};
use crate::checks::Verdict;
use crate::results::comparison::{Example, Group, ItemBreakdown, Subtotal};
use crate::results::rewards::rounded;
use crate::stats::scores::mean;
use std::collections::BTreeMap;

const MAX_EXAMPLES: usize = 4;

pub struct Item<'a> {
    pub id: &'a str,
    pub group: Option<&'a str>,
}

/// One arm on the shared items.
pub struct Side<'a> {
    pub arm: &'a str,
    /// As the arm calls it.
    pub suite: &'a str,
    pub series: &'a Series,
}

impl Side<'_> {
    fn subtotal(&self, positions: &[usize]) -> Subtotal {
        let mean_score = self.series.means.as_ref().map(|means| {
            let scores: Vec<_> = positions.iter().map(|at| means.by_task()[*at]).collect();
            rounded(mean(&scores))
        });
        Subtotal {
            passes: positions
                .iter()
                .map(|at| self.series.by_task[*at].passes())
                .sum(),
            mean_score,
        }
    }

    /// Counting from 1.
    fn worst_replicate(&self, position: usize) -> usize {
        let merit = |value: &Value| (value.verdict == Verdict::Pass, value.score);
        let values = &self.series.by_task[position].0;
        let mut worst = 0;
        for (index, value) in values.iter().enumerate() {
            if merit(value) < merit(&values[worst]) {
                worst = index;
            }
        }
        worst + 1
    }
}

fn subtotals(sides: &[Option<Side>], positions: &[usize]) -> Vec<Option<Subtotal>> {
    let sides = sides.iter();
    sides
        .map(|side| Some(side.as_ref()?.subtotal(positions)))
        .collect()
}

fn groups(items: &[Item], sides: &[Option<Side>]) -> Vec<Group> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for (position, item) in items.iter().enumerate() {
        members.entry(item.group).or_default().push(position);
    }
    if members.keys().all(Option::is_none) {
        return Vec::new();
    }
    let groups = members.into_iter().map(|(name, positions)| Group {
        name: name.unwrap_or("(no group)").to_owned(),
        items: positions.len(),
        arms: subtotals(sides, &positions),
    });
    groups.collect()
}

/// The first of the sides that did worst on an item. Absent if all did alike.
fn worst_side(sides: &[&Side], position: usize) -> Option<usize> {
    let all_have_scores = sides.iter().all(|side| side.series.means.is_some());
    let mut merits = Vec::new();
    for side in sides {
        let subtotal = side.subtotal(&[position]);
        let score = if all_have_scores {
            subtotal.mean_score
        } else {
            None
        };
        merits.push((subtotal.passes, score));
    }
    if merits.windows(2).all(|two| two[0] == two[1]) {
        return None;
    }
    (0..merits.len()).reduce(|worst, side| {
        if merits[side] < merits[worst] {
            side
        } else {
            worst
        }
    })
}

/// `sides` are in the arms' order, and absent for one without a tally.
pub fn of(items: &[Item], sides: &[Option<Side>]) -> ItemBreakdown {
    let tallied: Vec<_> = sides.iter().flatten().collect();
    let mut losses = vec![0; tallied.len()];
    let mut candidates = Vec::new();
    for position in 0..items.len() {
        let Some(worst) = worst_side(&tallied, position) else {
            continue;
        };
        if losses[worst] < MAX_EXAMPLES {
            candidates.push((losses[worst], position, tallied[worst]));
        }
        losses[worst] += 1;
    }

    // Each arm's first loss comes before any arm's second, so that the examples favour none.
    candidates.sort_by_key(|(earlier_losses, ..)| *earlier_losses);
    let mut examples = Vec::new();
    for (_, position, side) in candidates.into_iter().take(MAX_EXAMPLES) {
        let id = items[position].id;
        let replicate = side.worst_replicate(position);
        examples.push(Example {
            item: id.to_owned(),
            arms: subtotals(sides, &[position]),
            cell: format!("{}:{}/{id}/{replicate}", side.arm, side.suite),
        });
    }
    ItemBreakdown {
        groups: groups(items, sides),
        differing: losses.iter().sum(),
        examples,
    }
}
