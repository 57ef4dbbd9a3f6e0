//! The cohorts of a data set, which are broken down by group and not by task.

use super::scorecard::{
    CellScore, Cohort, DatasetFacts, ExclusionBounds, Score, Scorecard, SuiteScore,
};
use crate::agent::Finish;
use crate::plan::dataset::{Dataset, Origin};
use crate::plan::replicate_asked;
use std::collections::BTreeMap;

/// The ways in which a limit ends a reply.
pub const CUTS: [Finish; 3] = [Finish::TokenLimit, Finish::TimeLimit, Finish::ContextFull];

/// Absent unless some item has a group.
fn by_group(cells: &[&CellScore]) -> BTreeMap<String, Score> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for cell in cells {
        let group = cell.item.as_ref().and_then(|item| item.group.as_deref());
        groups.entry(group).or_default().push(*cell);
    }
    if groups.keys().all(Option::is_none) {
        return BTreeMap::new();
    }
    let groups = groups.into_iter();
    groups
        .map(|(group, cells)| (group.unwrap_or("(no group)").to_owned(), Score::of(&cells)))
        .collect()
}

impl Score {
    /// How many of a data set's replies were cut.
    pub fn cut(&self) -> usize {
        let counts = CUTS.iter().filter_map(|cut| self.finishes.get(cut.name()));
        counts.sum()
    }
}

impl Scorecard {
    pub fn has_datasets(&self) -> bool {
        self.suites.values().any(|suite| suite.dataset.is_some())
    }

    /// Whether it has data sets, and no suite of tasks.
    pub fn has_only_datasets(&self) -> bool {
        self.has_datasets() && self.suites.values().all(|suite| suite.dataset.is_some())
    }

    /// Whether the sandbox could have changed a score.
    pub fn uses_sandbox(&self) -> bool {
        let mut datasets = self.suites.values().flat_map(|suite| &suite.dataset);
        !self.has_only_datasets() || datasets.any(|dataset| dataset.runs_programs)
    }

    /// Scores a data set's cohorts from the cells and exclusions that the scorecard holds already.
    pub fn add_dataset(&mut self, suite: &str, dataset: &Dataset, origin: Option<&Origin>) {
        let score = self.suite_score(suite, &dataset.cohorts, dataset.items, |n, cells| {
            let excluded = self.excluded.iter().filter(|attempt| {
                replicate_asked(&attempt.node, suite).is_some_and(|replicate| replicate <= n)
            });
            Cohort {
                n,
                overall: Score::of(cells),
                excluded_attempts: Some(excluded.count()),
                exclusion_bounds: ExclusionBounds::of(cells, |cell| {
                    cell.item.as_ref().is_some_and(|item| item.asked_again)
                }),
                tasks: BTreeMap::new(),
                groups: by_group(cells),
            }
        });
        let facts = DatasetFacts {
            items: dataset.items,
            origin: origin.cloned(),
            limits: dataset.limits.clone(),
            runs_programs: dataset.grader.scorer.runs_programs(),
        };
        let score = SuiteScore {
            dataset: Some(facts),
            ..score
        };
        self.suites.insert(suite.to_owned(), score);
    }
}
