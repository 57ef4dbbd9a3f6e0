//! Two campaigns' passes on the same families, set against each other.

use super::intervals::student_interval;
use crate::base::round;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Discrete, Hypergeometric, Normal};
use statrs::function::factorial::ln_binomial;

/// The exact test takes a step for each family and each pass of difference. Past this it is
/// approximated.
const MAX_EXACT_STEPS: u64 = 200_000_000;
/// Up to this many tosses, adding up their chances is quick and has no rounding error to speak of.
const FEW_TOSSES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paired {
    pub families: usize,
    /// The families in which the first passed more cells, and fewer.
    pub ahead: usize,
    pub behind: usize,
    /// The first's pass rate less the second's.
    pub difference: f64,
    /// These three need two families, and the last two need differences that vary.
    pub se: Option<f64>,
    pub t: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    /// Two-sided, by flipping the sign of each family's difference.
    pub p: f64,
    pub p_is_exact: bool,
    /// Fisher's exact test. It takes cells to be independent, so it decides nothing.
    pub fisher_p: f64,
}

/// To four significant digits, since a small p must not read as zero.
pub(super) fn round_p(p: f64) -> f64 {
    format!("{:.3e}", p.clamp(0.0, 1.0)).parse().unwrap_or(p)
}

/// Returns whether it is exact, too.
fn sign_flip(differences: &[i64]) -> (f64, bool) {
    let sizes: Vec<_> = differences
        .iter()
        .map(|difference| difference.unsigned_abs() as usize)
        .filter(|size| *size > 0)
        .collect();
    let total = sizes.iter().sum::<usize>();
    let observed = differences.iter().sum::<i64>().unsigned_abs() as usize;
    if (sizes.len() as u64).saturating_mul(total as u64) > MAX_EXACT_STEPS {
        let deviation = sizes
            .iter()
            .map(|size| (*size as f64).powi(2))
            .sum::<f64>()
            .sqrt();
        let p = 2.0 * Normal::standard().sf(observed as f64 / deviation);
        return (p, false);
    }

    // By the sum of the sizes that got a plus sign.
    let mut chances = vec![0.0; total + 1];
    chances[0] = 1.0;
    for size in sizes {
        for sum in (0..=total).rev() {
            chances[sum] =
                (chances[sum] + sum.checked_sub(size).map_or(0.0, |rest| chances[rest])) / 2.0;
        }
    }
    let p = (0..=total)
        .filter(|sum| (2 * sum).abs_diff(total) >= observed)
        .map(|sum| chances[sum])
        .sum();
    (p, true)
}

/// Where all differences have one size, as with one replicate, the sign-flip test is McNemar's
/// exact test. That takes linear time, so it is never approximated.
fn mcnemar_or_sign_flip(differences: &[i64]) -> (f64, bool) {
    let differing: Vec<_> = differences.iter().filter(|size| **size != 0).collect();
    let have_one_size = differing.windows(2).all(|two| two[0].abs() == two[1].abs());
    let tosses = differing.len();
    if !have_one_size || tosses <= FEW_TOSSES {
        return sign_flip(differences);
    }

    let ahead = differing.iter().filter(|size| size.is_positive()).count();
    let ln_outcomes = tosses as f64 * std::f64::consts::LN_2;
    let tail: f64 = (0..=ahead.min(tosses - ahead))
        .map(|heads| (ln_binomial(tosses as u64, heads as u64) - ln_outcomes).exp())
        .sum();
    (2.0 * tail, true)
}

/// Two-sided, for two sides of `runs` each.
fn fisher([first, second]: [u64; 2], runs: u64) -> f64 {
    let passes = first + second;
    let Ok(tables) = Hypergeometric::new(2 * runs, passes, runs) else {
        return 1.0;
    };
    // In logarithms, since the binomial coefficients overflow from about a thousand cells.
    let observed = tables.ln_pmf(first) + 1e-7;
    let possible =
        (passes.saturating_sub(runs)..=passes.min(runs)).map(|passes| tables.ln_pmf(passes));
    possible
        .filter(|chance| *chance <= observed)
        .map(f64::exp)
        .sum()
}

/// `passes` are both sides' in each family, out of `n`.
pub fn paired(passes: &[[usize; 2]], n: usize) -> Paired {
    paired_by(sign_flip, passes, n)
}

/// The same for items. Published comparisons of very many tasks hold the approximated p, and must
/// keep verifying.
pub fn paired_items(passes: &[[usize; 2]], n: usize) -> Paired {
    paired_by(mcnemar_or_sign_flip, passes, n)
}

fn paired_by(test: fn(&[i64]) -> (f64, bool), passes: &[[usize; 2]], n: usize) -> Paired {
    let differences: Vec<_> = passes
        .iter()
        .map(|[first, second]| *first as i64 - *second as i64)
        .collect();
    let count = differences.len() as f64;
    let mean = differences.iter().sum::<i64>() as f64 / count.max(1.0);
    let squares: f64 = differences
        .iter()
        .map(|difference| (*difference as f64 - mean).powi(2))
        .sum();
    let error = if count > 1.0 {
        Some((squares / (count - 1.0) / count).sqrt() / n as f64)
    } else {
        None
    };

    let difference = mean / n as f64;
    let (p, p_is_exact) = test(&differences);
    let totals = [0, 1].map(|side| passes.iter().map(|family| family[side] as u64).sum());
    Paired {
        families: passes.len(),
        ahead: differences
            .iter()
            .filter(|difference| **difference > 0)
            .count(),
        behind: differences
            .iter()
            .filter(|difference| **difference < 0)
            .count(),
        difference: round(difference, 4) + 0.0,
        se: error.map(|error| round(error, 4)),
        t: error
            .filter(|error| *error > 0.0)
            .map(|error| round(difference / error, 3) + 0.0),
        ci95: error.and_then(|error| student_interval(difference, error, passes.len(), -1.0)),
        p: round_p(p),
        p_is_exact,
        fisher_p: round_p(fisher(totals, (passes.len() * n) as u64)),
    }
}

/// Holm's adjustment, so that the chance of any false finding among several tests stays at the
/// level of one.
pub fn holm(ps: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..ps.len()).collect();
    order.sort_by(|a, b| ps[*a].total_cmp(&ps[*b]));
    let mut adjusted = vec![0.0; ps.len()];
    let mut highest = 0f64;
    for (smaller, index) in order.into_iter().enumerate() {
        highest = highest.max(ps[index] * (ps.len() - smaller) as f64);
        adjusted[index] = round_p(highest);
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_paired_result_matches_its_check_values() {
        let first = [3, 3, 3, 3, 3, 3, 3, 3, 2, 2, 1, 0];
        let second = [3, 3, 3, 3, 2, 2, 1, 1, 0, 1, 0, 1];
        let result = paired(
            &first
                .into_iter()
                .zip(second)
                .map(Into::into)
                .collect::<Vec<_>>(),
            3,
        );
        assert_eq!(
            (result.difference, result.se, result.t),
            (0.25, Some(0.0929), Some(2.691))
        );
        assert_eq!(result.ci95, Some([0.0456, 0.4544]));
        assert_eq!(
            (result.ahead, result.behind, result.p, result.fisher_p),
            (7, 1, 0.04688, 0.04198)
        );
        assert_eq!(round_p(fisher([3, 1], 4)), 0.4857);
    }

    #[test]
    fn the_sign_flip_test_agrees_with_trying_every_flip() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let differences: Vec<_> = (0..random.usize(1..10))
                .map(|_| random.i64(-4..=4))
                .collect();
            let flipped = |signs: u32| -> i64 {
                differences
                    .iter()
                    .enumerate()
                    .map(|(at, size)| if signs >> at & 1 == 1 { -size } else { *size })
                    .sum()
            };
            let extreme = (0..1 << differences.len())
                .filter(|signs| flipped(*signs).abs() >= flipped(0).abs());
            assert_eq!(
                sign_flip(&differences),
                (
                    extreme.count() as f64 / f64::from(1 << differences.len()),
                    true
                )
            );
        }
    }

    #[test]
    fn families_that_do_not_vary_give_no_interval() {
        let same = paired(&[[2, 2]; 5], 3);
        assert_eq!(
            (same.difference, same.se, same.t, same.ci95, same.p),
            (0.0, Some(0.0), None, None, 1.0)
        );
        assert_eq!(
            (paired(&[[3, 0]; 6], 3).p, paired(&[[3, 0]], 3).se),
            (0.03125, None)
        );
    }

    #[test]
    fn large_campaigns_stay_finite() {
        // The sum in exact fractions gives the same.
        assert_eq!(round_p(fisher([6100, 6000], 12_000)), 0.2012);
        let many: Vec<_> = (0..40_000)
            .map(|family| if family < 20_196 { 1 } else { -1 })
            .collect();
        assert_eq!(round(sign_flip(&many).0, 3), 0.05);
        assert!(!sign_flip(&many).1);
    }

    /// The check values are those of SciPy's `binomtest`.
    #[test]
    fn items_get_mcnemars_exact_test_however_many_differ() {
        for (ahead, behind, p) in [
            (6, 0, 0.03125),
            (560, 441, 0.0001887),
            (6000, 9000, 2.687e-133),
            (20_196, 19_804, 0.05058),
            (50_400, 49_600, 0.01151),
            (50_000, 50_000, 1.0),
        ] {
            let passes = [vec![[1, 0]; ahead], vec![[1, 1]; 9], vec![[0, 1]; behind]].concat();
            let result = paired_items(&passes, 1);
            assert_eq!((result.p, result.p_is_exact), (p, true));
        }
    }

    #[test]
    fn holm_keeps_the_order() {
        assert_eq!(holm(&[0.04, 0.01, 0.03, 0.9]), [0.09, 0.04, 0.09, 0.9]);
    }
}
