//! An arm's results in the one shape that is tallied and tested, whatever they were made from.

use crate::checks::Verdict;
use crate::stats::scores::TaskMeans;

/// Sums of the squares of larger rewards could overflow.
const MAX_SCORE: f64 = 1e100;

/// What one grader made of one cell.
#[derive(Clone, Copy)]
pub struct Value {
    pub verdict: Verdict,
    pub score: Option<f64>,
    /// Of an item: the scorer found nothing to judge.
    pub no_answer: bool,
}

/// One task's value in each replicate.
pub struct Values(pub Vec<Value>);

pub struct Series {
    /// In the order of the tasks that the arms share.
    pub by_task: Vec<Values>,
    /// Absent unless every cell has a score.
    pub means: Option<TaskMeans>,
}

impl Value {
    fn of(verdict: Verdict) -> Self {
        Self {
            verdict,
            score: None,
            no_answer: false,
        }
    }
}

impl Values {
    /// A total does not say which replicates passed, so the order of these values means nothing.
    pub fn of_total(passes: usize, replicates: usize) -> Self {
        let mut values = vec![Value::of(Verdict::Pass); passes];
        values.resize(replicates, Value::of(Verdict::Fail));
        Self(values)
    }

    pub fn passes(&self) -> usize {
        let values = self.0.iter();
        values
            .filter(|value| value.verdict == Verdict::Pass)
            .count()
    }

    fn scores(&self) -> Option<Vec<f64>> {
        let scores = self
            .0
            .iter()
            .map(|value| value.score.filter(|score| score.abs() < MAX_SCORE));
        scores
            .collect::<Option<Vec<_>>>()
            .filter(|scores| !scores.is_empty())
    }
}

impl Series {
    pub fn new(by_task: Vec<Values>) -> Self {
        let scores: Option<Vec<_>> = by_task.iter().map(Values::scores).collect();
        Self {
            means: scores.map(|scores| TaskMeans::of(scores.into_iter())),
            by_task,
        }
    }

    pub fn count(&self, test: impl Fn(&Value) -> bool) -> usize {
        let values = self.by_task.iter().flat_map(|values| &values.0);
        values.filter(|value| test(value)).count()
    }

    /// Whether its scores say more than passes do.
    pub fn has_partial_scores(&self) -> bool {
        let is_partial = |score| score != 0.0 && score != 1.0;
        self.means.is_some() && self.count(|value| value.score.is_some_and(is_partial)) > 0
    }

    /// Both sides' passes in each task.
    pub fn passes_beside(&self, other: &Self) -> Vec<[usize; 2]> {
        let tasks = self.by_task.iter().zip(&other.by_task);
        tasks
            .map(|(first, second)| [first.passes(), second.passes()])
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_pair_with_totals_and_no_mean_is_over_some_of_the_cells() {
        let scored = Value {
            score: Some(0.5),
            ..Value::of(Verdict::Pass)
        };
        let measured = Series::new(vec![Values(vec![scored, Value::of(Verdict::Unscored)])]);
        let imported = Series::new(vec![Values::of_total(2, 2)]);

        assert_eq!(measured.passes_beside(&imported), [[1, 2]]);
        assert!(measured.means.is_none() && !measured.has_partial_scores());
        assert!(Series::new(vec![Values(vec![scored])]).has_partial_scores());
    }
}
