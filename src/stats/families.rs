//! One campaign's passes, taken family by family, since replicates of one task are not independent.

use super::intervals::student_interval;
use crate::base::round;
use serde::{Deserialize, Serialize};

/// Above 10, only these are given, and the number of replicates itself.
const ROUND_KS: [usize; 8] = [20, 50, 100, 200, 500, 1000, 2000, 5000];

#[derive(Clone, Copy)]
pub struct Family {
    pub passes: usize,
    pub runs: usize,
}

/// What `k` tries at a task give, averaged over families.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tries {
    pub k: usize,
    /// pass@k: at least one passes.
    pub pass_at_k: f64,
    /// pass^k: all pass.
    pub pass_all_k: f64,
}

/// The standard error of the pass rate, clustered by family, and its 95% interval. Both need two
/// families.
pub fn clustered(families: &[Family]) -> (Option<f64>, Option<[f64; 2]>) {
    if families.len() < 2 {
        return (None, None);
    }

    let count = families.len() as f64;
    let runs = families.iter().map(|family| family.runs).sum::<usize>();
    let passes = families.iter().map(|family| family.passes).sum::<usize>();
    // In whole numbers, so that families with one rate give exactly zero.
    let residual = |family: &Family| {
        ((family.passes * runs) as f64 - (family.runs * passes) as f64) / runs as f64
    };
    let squares: f64 = families.iter().map(|family| residual(family).powi(2)).sum();
    let error = (count / (count - 1.0) * squares).sqrt() / runs as f64;
    (
        Some(round(error, 4)),
        student_interval(passes as f64 / runs as f64, error, families.len(), 0.0),
    )
}

/// The chance that `k` of `runs`, drawn without putting back, are all among `some` of them.
fn all_among(some: usize, runs: usize, k: usize) -> f64 {
    (0..k)
        .map(|drawn| some.saturating_sub(drawn) as f64 / (runs - drawn) as f64)
        .product()
}

pub fn tries(families: &[Family]) -> Vec<Tries> {
    let most = families.iter().map(|family| family.runs).min().unwrap_or(0);
    (1..=most)
        .filter(|k| *k <= 10 || *k == most || ROUND_KS.contains(k))
        .map(|k| with_tries(families, k))
        .collect()
}

fn with_tries(families: &[Family], k: usize) -> Tries {
    let mut any_passes = 0.0;
    let mut all_pass = 0.0;
    for family in families {
        any_passes += 1.0 - all_among(family.runs - family.passes, family.runs, k);
        all_pass += all_among(family.passes, family.runs, k);
    }
    let count = families.len() as f64;
    Tries {
        k,
        pass_at_k: round(any_passes / count, 4),
        pass_all_k: round(all_pass / count, 4),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn families(passes: &[usize], runs: usize) -> Vec<Family> {
        passes
            .iter()
            .map(|&passes| Family { passes, runs })
            .collect()
    }

    #[test]
    fn the_clustered_error_matches_its_check_value() {
        let (error, interval) = clustered(&families(&[3, 3, 3, 3, 3, 3, 3, 3, 2, 2, 1, 0], 3));
        assert_eq!((error, interval), (Some(0.0959), Some([0.5946, 1.0])));
        assert_eq!(clustered(&families(&[2], 3)), (None, None));
        assert_eq!(clustered(&families(&[1; 7], 3)), (Some(0.0), None));
    }

    #[test]
    fn tries_match_their_check_values() {
        let third = |passes: &[usize], runs| tries(&families(passes, runs))[2];
        assert_eq!(
            third(&[3], 10),
            Tries {
                k: 3,
                pass_at_k: 0.7083,
                pass_all_k: 0.0083
            }
        );
        assert_eq!(
            third(&[7], 10),
            Tries {
                k: 3,
                pass_at_k: 0.9917,
                pass_all_k: 0.2917
            }
        );
        assert_eq!(
            third(&[3, 3, 3, 3, 3, 3, 3, 3, 2, 2, 1, 0], 3),
            Tries {
                k: 3,
                pass_at_k: 0.9167,
                pass_all_k: 0.6667
            }
        );
        let ks: Vec<_> = tries(&families(&[9], 64))
            .iter()
            .map(|tries| tries.k)
            .skip(9)
            .collect();
        assert_eq!(ks, [10, 20, 50, 64]);
    }
}
