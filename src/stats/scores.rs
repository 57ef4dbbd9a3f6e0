//! Numeric scores, taken task by task, since replicates of one task are not independent.

use super::intervals::student_within;
use super::paired::round_p;
use crate::base::round;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// Scores are kept to six places, so a smaller spread comes from the arithmetic alone.
const LEAST_SPREAD: f64 = 1e-12;

/// With up to this many tasks that differ, every flip of their signs is tried.
const MAX_FLIPPED: usize = 20;

const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// Harbor's rewards need not be.
pub fn is_share(score: f64) -> bool {
    (0.0..=1.0).contains(&score)
}

/// Each is divided first, so that no sum overflows.
pub fn mean(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    values.iter().map(|value| value / count).sum::<f64>() + 0.0
}

/// Of the mean. It needs two values.
fn standard_error(values: &[f64]) -> Option<f64> {
    let [first, _, ..] = values else {
        return None;
    };
    if values
        .iter()
        .all(|value| (value - first).abs() < LEAST_SPREAD)
    {
        return Some(0.0);
    }
    let count = values.len() as f64;
    let mean = mean(values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some((squares / (count - 1.0) / count).sqrt())
}

/// One side's mean score on each task.
pub struct TaskMeans {
    means: Vec<f64>,
    /// Every score is from 0 to 1.
    are_shares: bool,
}

impl TaskMeans {
    /// Each task gives the scores of its replicates. One without any is left out.
    pub fn of(tasks: impl Iterator<Item = Vec<f64>>) -> Self {
        let mut means = Vec::new();
        let mut are_shares = true;
        for scores in tasks.filter(|scores| !scores.is_empty()) {
            are_shares &= scores.iter().copied().all(is_share);
            means.push(mean(&scores));
        }
        Self { means, are_shares }
    }

    pub fn by_task(&self) -> &[f64] {
        &self.means
    }

    pub fn mean(&self) -> f64 {
        mean(&self.means)
    }

    /// Student's 95% interval of the mean. It needs two tasks whose scores differ.
    pub fn interval(&self) -> Option<[f64; 2]> {
        let error = standard_error(&self.means)?;
        let bounds = if self.are_shares {
            [0.0, 1.0]
        } else {
            UNBOUNDED
        };
        student_within(self.mean(), error, self.means.len(), bounds)
    }
}

/// Two sides' scores on the same tasks, set against each other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairedScores {
    /// The tasks on which the first scored more, and less.
    pub ahead: usize,
    pub behind: usize,
    /// The first's mean score less the second's.
    pub difference: f64,
    /// Both need two tasks, and the interval needs differences that vary.
    pub se: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    /// Two-sided. If it is exact it comes from flipping signs, and otherwise from Student's t.
    pub p: f64,
    pub p_is_exact: bool,
}

/// The share of all flips of their signs whose sum is at least as far from zero.
fn sign_flip(differences: &[f64]) -> f64 {
    let mut sums = vec![0.0];
    for difference in differences {
        let flipped = sums.iter().map(|sum| [sum + difference, sum - difference]);
        sums = flipped.flatten().collect();
    }
    let sizes: f64 = differences.iter().map(|difference| difference.abs()).sum();
    let observed = differences.iter().sum::<f64>().abs() - sizes.max(1.0) * LEAST_SPREAD;
    let extreme = sums.iter().filter(|sum| sum.abs() >= observed).count();
    extreme as f64 / sums.len() as f64
}

/// Absent if the differences do not vary.
fn student_p(difference: f64, error: Option<f64>, tasks: usize) -> Option<f64> {
    let error = error.filter(|error| *error > 0.0)?;
    let student = StudentsT::new(0.0, 1.0, tasks.checked_sub(1)? as f64).ok()?;
    Some(2.0 * student.sf((difference / error).abs()))
}

/// Student's test would call a difference on two or three tasks certain, so few get the exact one.
pub fn paired(first: &TaskMeans, second: &TaskMeans) -> PairedScores {
    let tasks = first.means.iter().zip(&second.means);
    let differences: Vec<_> = tasks.map(|(first, second)| first - second).collect();
    let difference = mean(&differences);
    let error = standard_error(&differences);

    let mut differing = differences.clone();
    differing.retain(|difference| difference.abs() >= LEAST_SPREAD);
    let (p, p_is_exact) = match student_p(difference, error, differences.len()) {
        _ if differing.len() <= MAX_FLIPPED => (sign_flip(&differing), true),
        Some(p) => (p, false),
        // All differ alike, so only the flip of them all is as far from zero.
        None => (2.0 * 0.5f64.powf(differing.len() as f64), true),
    };

    let are_shares = first.are_shares && second.are_shares;
    let bounds = if are_shares { [-1.0, 1.0] } else { UNBOUNDED };
    let ahead = differing.iter().filter(|size| **size > 0.0).count();
    PairedScores {
        ahead,
        behind: differing.len() - ahead,
        difference: round(difference, 6) + 0.0,
        se: error.map(|error| round(error, 6)),
        ci95: error.and_then(|error| student_within(difference, error, differences.len(), bounds)),
        p: round_p(p),
        p_is_exact,
    }
}

/// The check values are SciPy's: `t.interval`, `ttest_rel` and `permutation_test`.
#[cfg(test)]
mod tests {
    use super::*;

    fn once(scores: impl IntoIterator<Item = f64>) -> TaskMeans {
        TaskMeans::of(scores.into_iter().map(|score| vec![score]))
    }

    #[test]
    fn an_interval_is_over_tasks_and_is_bounded_only_if_the_scores_are() {
        let replicated = [[0.5, 1.0], [1.0, 1.0], [0.9, 1.0], [0.0, 0.8]];
        for (means, interval) in [
            (
                TaskMeans::of(replicated.map(Vec::from).into_iter()),
                Some([0.3417, 1.0]),
            ),
            (once([12.0, -3.0, 7.5, 20.0]), Some([-6.1427, 24.3927])),
            (once([0.1; 7]), None),
            (once([0.5]), None),
            (once([f64::MAX, f64::MIN]), None),
        ] {
            assert_eq!(means.interval(), interval);
        }
    }

    #[test]
    fn few_tasks_get_the_exact_test() {
        let first = once([0.9, 0.75, 0.6, 1.0, 0.35, 0.8, 0.55, 0.7, 0.2, 0.95]);
        let second = once([0.7, 0.8, 0.3, 0.85, 0.35, 0.5, 0.45, 0.4, 0.3, 0.6]);
        let expected = PairedScores {
            ahead: 7,
            behind: 2,
            difference: 0.155,
            se: Some(0.051343),
            ci95: Some([0.0389, 0.2711]),
            p: 0.02734,
            p_is_exact: true,
        };
        assert_eq!(paired(&first, &second), expected);
        assert_eq!(paired(&first, &first).p, 1.0);
        assert_eq!(paired(&once([0.9, 0.91]), &once([0.1, 0.1])).p, 0.5);
        assert_eq!(paired(&once([0.3; 21]), &once([0.1; 21])).p, 9.537e-7);
    }

    #[test]
    fn many_tasks_get_students_test() {
        for (tasks, scale, difference, ci95, p) in [
            (40, 16.0, 0.139375, [0.0203, 0.2584], 0.02295),
            (100_000, 12.05, 0.002081, [-0.0007, 0.0048], 0.1375),
        ] {
            let first = once((0..tasks).map(|task| f64::from(task * 7 % 11) / 10.0));
            let second = once((0..tasks).map(|task| f64::from(task * 5 % 13) / scale));
            let result = paired(&first, &second);
            assert_eq!(
                (result.difference, result.ci95, result.p, result.p_is_exact),
                (difference, Some(ci95), p, false)
            );
        }
    }
}
