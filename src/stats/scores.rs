//! Numeric scores, taken task by task, since replicates of one task are not independent.

use super::intervals::student_within;

/// Scores are kept to six places, so a smaller spread comes from the arithmetic alone.
const LEAST_SPREAD: f64 = 1e-12;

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
