//! What is known of one task of an arm, and the series and tally that several tasks give.

use super::series::{Series, Values};
use crate::agent::limits::Limits;
use crate::checks::Verdict;
use crate::engine::Digest;
use crate::plan::compare::ScoreKind;
use crate::results::comparison::Tally;
use crate::results::scorecard::{CellScore, Score};
use crate::stats::{self, families};
use std::collections::BTreeMap;

pub type Suite = BTreeMap<String, Family>;

/// What is absent is unknown.
#[derive(Default)]
pub struct Family {
    /// All that the model is given of the task.
    pub task: Option<Digest>,
    pub limits: Option<Limits>,
    /// Raw, and corrected.
    pub(super) graders: Option<[Digest; 2]>,
    /// Its largest complete cohort, or 0.
    pub n: u32,
    pub results: Results,
    /// By replicate, under the comparison's one grader.
    pub(super) regraded: Option<Vec<Verdict>>,
}

#[derive(Default)]
pub enum Results {
    #[default]
    Planned,
    /// By replicate.
    Cells(Vec<CellScore>),
    Totals {
        raw: usize,
        corrected: Option<usize>,
    },
}

impl Family {
    /// One of which only the results are known.
    pub fn of(n: u32, results: Results) -> Self {
        Self {
            n,
            results,
            ..Self::default()
        }
    }

    pub fn grader(&self, kind: ScoreKind) -> Option<Digest> {
        self.graders
            .map(|[raw, corrected]| kind.pick(raw, corrected))
    }

    pub fn regrade(&mut self, grader: Digest, verdicts: Vec<Verdict>) {
        self.graders = Some([grader; 2]);
        self.regraded = Some(verdicts);
    }

    pub fn cells(&self) -> &[CellScore] {
        if let Results::Cells(cells) = &self.results {
            cells
        } else {
            &[]
        }
    }

    /// Totals cannot be cut down to their first replicates.
    pub fn has_cohort(&self, n: u32) -> bool {
        n > 0 && (n == self.n || (n < self.n && !matches!(self.results, Results::Totals { .. })))
    }

    pub fn has_corrected(&self) -> bool {
        !matches!(
            self.results,
            Results::Totals {
                corrected: None,
                ..
            }
        )
    }

    /// Of the first `n` replicates, by the arm's own graders. Absent without this kind of score.
    fn values_as_published(&self, n: usize, kind: ScoreKind) -> Option<Values> {
        if let Results::Totals { raw, corrected } = self.results {
            return Some(Values::of_total(kind.pick(Some(raw), corrected)?, n));
        }
        let cells = self.cells().iter().take(n);
        Some(Values::of_verdicts(cells.map(|cell| kind.verdict(cell))))
    }

    /// The same, by the comparison's one grader if it has one.
    fn values(&self, n: usize, kind: ScoreKind) -> Option<Values> {
        match &self.regraded {
            Some(verdicts) => Some(Values::of_verdicts(verdicts.iter().take(n).copied())),
            None => self.values_as_published(n, kind),
        }
    }
}

/// Each family must have the cohort `n`. Absent if one lacks this kind of score.
pub fn series(families: &[&Family], n: usize, kind: ScoreKind) -> Option<Series> {
    let by_task = families.iter().map(|family| family.values(n, kind));
    Some(Series {
        metric: kind.name(),
        by_task: by_task.collect::<Option<_>>()?,
    })
}

fn published_passes(families: &[&Family], n: usize, kind: ScoreKind) -> Option<usize> {
    families
        .iter()
        .map(|family| Some(family.values_as_published(n, kind)?.passes()))
        .sum()
}

/// The totals of `series`, beside what the arm itself published of the same families.
pub fn tally(series: &Series, families: &[&Family], n: usize) -> Option<Tally> {
    let by_family: Vec<_> = series.by_task.iter().map(Values::passes).collect();
    let cells = families.len() * n;
    let passes = by_family.iter().sum();
    let clusters: Vec<_> = by_family
        .iter()
        .map(|&passes| families::Family { passes, runs: n })
        .collect();
    let (clustered_se, clustered_ci95) = families::clustered(&clusters);

    let compared = families
        .iter()
        .flat_map(|family| family.cells().iter().take(n));
    let score = Score::of(&compared.collect::<Vec<_>>());
    Some(Tally {
        cells,
        passes,
        by_family,
        ci95: stats::wilson(passes, cells),
        clustered_se,
        clustered_ci95,
        raw: published_passes(families, n, ScoreKind::Raw)?,
        corrected: published_passes(families, n, ScoreKind::Corrected),
        unscored: series.by_task.iter().map(Values::unscored).sum(),
        identical: score.identical,
        median_wall_s: score.median_wall_s,
        median_tokens: score.median_tokens,
    })
}
