//! The arithmetic of scorecards.

use crate::base::round;

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_964;

/// Wilson's 95% interval. It assumes independent runs.
pub fn wilson(passes: usize, runs: usize) -> [f64; 2] {
    let n = runs.max(1) as f64;
    let rate = passes as f64 / n;
    let spread = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
    [-spread, spread]
        .map(|side| round(((rate + Z * Z / (2.0 * n) + side) / (1.0 + Z * Z / n)).clamp(0.0, 1.0), 4).abs())
}

/// Of an even number of values, the mean of the middle two.
pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let (upper, lower) = (values.get(values.len() / 2)?, values[(values.len() - 1) / 2]);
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
        Some(Self { median: round(median(values)?, 4), min: round(min?, 4), max: round(max?, 4) })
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
