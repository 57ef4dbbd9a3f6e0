//! The arithmetic of scorecards and comparisons.

pub mod energy;
pub mod families;
mod intervals;
pub mod paired;
pub mod scores;

pub use intervals::wilson;

use crate::base::round;

/// Of an even number of values, the mean of the middle two.
pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    let lower = values[(values.len() - 1) / 2];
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
        let min = values.iter().copied().reduce(f64::min)?;
        let max = values.iter().copied().reduce(f64::max)?;
        Some(Self {
            median: round(median(values)?, 4),
            min: round(min, 4),
            max: round(max, 4),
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
