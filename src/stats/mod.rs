//! The arithmetic of scorecards and comparisons.

pub mod energy;
pub mod families;
pub mod paired;

use crate::base::round;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The upper end of a two-sided 95% interval.
const UPPER: f64 = 0.975;

/// Student's 95% interval round a mean over families, within `least` and 1. With no spread there is none,
/// since an interval of no width would claim certainty.
fn student_interval(mean: f64, error: f64, families: usize, least: f64) -> Option<[f64; 2]> {
    let reach = StudentsT::new(0.0, 1.0, families.checked_sub(1)? as f64)
        .ok()?
        .inverse_cdf(UPPER)
        * error;
    (error > 0.0)
        .then(|| [mean - reach, mean + reach].map(|end| round(end.clamp(least, 1.0), 4) + 0.0))
}

/// Wilson's 95% interval. It assumes independent runs.
pub fn wilson(passes: usize, runs: usize) -> [f64; 2] {
    let (n, z) = (runs.max(1) as f64, Normal::standard().inverse_cdf(UPPER));
    let rate = passes as f64 / n;
    let spread = z * (rate * (1.0 - rate) / n + z * z / (4.0 * n * n)).sqrt();
    [-spread, spread].map(|side| {
        round(
            ((rate + z * z / (2.0 * n) + side) / (1.0 + z * z / n)).clamp(0.0, 1.0),
            4,
        )
        .abs()
    })
}

/// Of an even number of values, the mean of the middle two.
pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let (upper, lower) = (
        values.get(values.len() / 2)?,
        values[(values.len() - 1) / 2],
    );
    Some((lower + upper) / 2.0)
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    pub fn of(values: Vec<f64>) -> Option<Self> {
        let [min, max] = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick));
        Some(Self {
            median: round(median(values)?, 4),
            min: round(min?, 4),
            max: round(max?, 4),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_matches_known_intervals() {
        assert_eq!(wilson(29, 36), [0.6497, 0.9025]);
        assert_eq!(wilson(89, 120), [0.6567, 0.8116]);
        assert_eq!(wilson(0, 12), [0.0, 0.2425]);
        assert_eq!(wilson(12, 12), [0.7575, 1.0]);
    }

    #[test]
    fn medians() {
        assert_eq!(median(vec![]), None);
        assert_eq!(median(vec![9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median(vec![9.0, 1.0, 2.0, 3.0]), Some(2.5));
    }
}
