//! 95% intervals.

use crate::base::round;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The upper end of a two-sided 95% interval.
const UPPER: f64 = 0.975;

/// Student's 95% interval round a mean over families, within `least` and 1. With no spread there is
/// none, since an interval of no width would claim certainty.
pub fn student_interval(mean: f64, error: f64, families: usize, least: f64) -> Option<[f64; 2]> {
    student_within(mean, error, families, [least, 1.0])
}

/// The same, within any bounds.
pub fn student_within(
    mean: f64,
    error: f64,
    families: usize,
    [least, most]: [f64; 2],
) -> Option<[f64; 2]> {
    let student = StudentsT::new(0.0, 1.0, families.checked_sub(1)? as f64).ok()?;
    let reach = student.inverse_cdf(UPPER) * error;
    // Adding zero turns -0.0 into 0.0.
    let ends = [mean - reach, mean + reach].map(|end| round(end.clamp(least, most), 4) + 0.0);
    if error > 0.0 && ends.iter().all(|end| end.is_finite()) {
        Some(ends)
    } else {
        None
    }
}

/// Wilson's 95% interval. It assumes independent runs.
pub fn wilson(passes: usize, runs: usize) -> [f64; 2] {
    let n = runs.max(1) as f64;
    let z = Normal::standard().inverse_cdf(UPPER);
    let rate = passes as f64 / n;
    let spread = z * (rate * (1.0 - rate) / n + z * z / (4.0 * n * n)).sqrt();
    [-spread, spread].map(|side| {
        let end = (rate + z * z / (2.0 * n) + side) / (1.0 + z * z / n);
        round(end.clamp(0.0, 1.0), 4).abs()
    })
}
