//! An arm's results in the one shape that is tallied and tested, whatever they were made from.

use crate::checks::Verdict;
use crate::stats::paired::{self, Paired};

const PASS: f64 = 1.0;
const FAIL: f64 = 0.0;

/// One task's value in each replicate. It is absent where the cell got no score.
pub struct Values(Vec<Option<f64>>);

pub struct Series {
    /// What the values measure, such as `raw` or `corrected` passes.
    pub metric: &'static str,
    /// In the order of the tasks that the arms share.
    pub by_task: Vec<Values>,
}

impl Values {
    pub fn of_verdicts(verdicts: impl Iterator<Item = Verdict>) -> Self {
        let values = verdicts.map(|verdict| match verdict {
            Verdict::Pass => Some(PASS),
            Verdict::Fail => Some(FAIL),
            Verdict::Unscored => None,
        });
        Self(values.collect())
    }

    /// A total does not say which replicates passed, so the order of these values means nothing.
    pub fn of_total(passes: usize, replicates: usize) -> Self {
        let mut values = vec![Some(PASS); passes];
        values.resize(replicates, Some(FAIL));
        Self(values)
    }

    pub fn passes(&self) -> usize {
        self.0.iter().filter(|value| **value == Some(PASS)).count()
    }

    pub fn unscored(&self) -> usize {
        self.0.iter().filter(|value| value.is_none()).count()
    }
}

impl Series {
    /// Tests whole counts of passes out of `n`, so that the p-value is exact.
    /// Absent if the two do not measure the same thing.
    pub fn paired_with(&self, other: &Self, n: usize) -> Option<Paired> {
        if self.metric != other.metric {
            return None;
        }

        let tasks = self.by_task.iter().zip(&other.by_task);
        let passes: Vec<_> = tasks
            .map(|(first, second)| [first.passes(), second.passes()])
            .collect();
        Some(paired::paired(&passes, n))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_pair_with_totals_of_the_same_metric_only() {
        let verdicts = [Verdict::Unscored, Verdict::Pass, Verdict::Fail];
        let measured = Series {
            metric: "raw",
            by_task: vec![Values::of_verdicts(verdicts.into_iter())],
        };
        let imported = |metric| Series {
            metric,
            by_task: vec![Values::of_total(2, 3)],
        };

        assert_eq!(measured.by_task[0].unscored(), 1);
        assert_eq!(
            measured.paired_with(&imported("raw"), 3),
            Some(paired::paired(&[[1, 2]], 3))
        );
        assert_eq!(measured.paired_with(&imported("corrected"), 3), None);
    }
}
