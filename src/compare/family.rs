//! What is known of one task or item of an arm, and the series and tally that several give.

use super::outcome::Outcome;
use super::series::{Series, Value, Values};
use crate::agent::limits::Limits;
use crate::base::round;
use crate::checks::Verdict;
use crate::engine::Digest;
use crate::plan::compare::ScoreKind;
use crate::results::comparison::Tally;
use crate::results::rewards::rounded;
use crate::stats::{self, families};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Suite {
    pub families: BTreeMap<String, Family>,
    /// Present for a data set, whose items all have the same.
    pub item_limits: Option<Limits>,
}

/// What is absent is unknown.
#[derive(Clone, Default)]
pub struct Family {
    /// All that the model is given of the task.
    pub task: Option<Digest>,
    pub limits: Option<Limits>,
    pub group: Option<Arc<str>>,
    /// Raw, and corrected.
    pub(super) graders: Option<[Digest; 2]>,
    /// Its largest complete cohort, or 0.
    pub n: u32,
    pub results: Results,
    /// By replicate, under the comparison's one grader.
    pub(super) regraded: Option<Vec<Value>>,
}

#[derive(Clone, Default)]
pub enum Results {
    #[default]
    Planned,
    /// By replicate.
    Cells(Vec<Outcome>),
    Totals {
        raw: usize,
        corrected: Option<usize>,
    },
}

impl Suite {
    pub fn of_tasks(families: BTreeMap<String, Family>) -> Self {
        Self {
            families,
            item_limits: None,
        }
    }

    pub fn is_dataset(&self) -> bool {
        self.item_limits.is_some()
    }

    /// A sealed data set lists only the items that have a reply.
    pub fn is_finished(&self) -> bool {
        let is_unasked = self.is_dataset() && self.families.is_empty();
        !is_unasked && self.families.values().all(|family| family.n > 0)
    }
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

    /// `values` are those of its next replicates.
    pub fn regrade(&mut self, grader: Digest, values: impl IntoIterator<Item = Value>) {
        self.graders = Some([grader; 2]);
        self.regraded.get_or_insert_default().extend(values);
    }

    pub fn cells(&self) -> &[Outcome] {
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
        Some(Values(cells.map(|cell| cell.value(kind)).collect()))
    }

    /// The same, by the comparison's one grader if it has one.
    fn values(&self, n: usize, kind: ScoreKind) -> Option<Values> {
        match &self.regraded {
            Some(values) => Some(Values(values.iter().take(n).copied().collect())),
            None => self.values_as_published(n, kind),
        }
    }
}

/// Each family must have the cohort `n`. Absent if one lacks this kind of score.
pub fn series(families: &[&Family], n: usize, kind: ScoreKind) -> Option<Series> {
    let by_task = families.iter().map(|family| family.values(n, kind));
    Some(Series::new(by_task.collect::<Option<_>>()?))
}

fn published_passes(families: &[&Family], n: usize, kind: ScoreKind) -> Option<usize> {
    families
        .iter()
        .map(|family| Some(family.values_as_published(n, kind)?.passes()))
        .sum()
}

/// Over the cells whose model was asked, if each has the figure.
fn median(cells: &[&Outcome], figure: fn(&Outcome) -> Option<f64>) -> Option<f64> {
    let asked = cells.iter().filter(|cell| cell.was_asked);
    let figures: Option<Vec<_>> = asked.map(|cell| figure(cell)).collect();
    Some(round(stats::median(figures?)?, 3))
}

/// The totals of `series`, beside what the arm itself published of the same families.
pub fn tally(series: &Series, families: &[&Family], n: usize, are_items: bool) -> Option<Tally> {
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
    let compared: Vec<_> = compared.collect();
    let of_items = |count| if are_items { Some(count) } else { None };
    let means = series.means.as_ref();
    let task_scores = means.iter().flat_map(|means| means.by_task());
    Some(Tally {
        cells,
        passes,
        by_family,
        ci95: stats::wilson(passes, cells),
        clustered_se,
        clustered_ci95,
        raw: published_passes(families, n, ScoreKind::Raw)?,
        corrected: published_passes(families, n, ScoreKind::Corrected),
        unscored: series.count(|value| value.verdict == Verdict::Unscored),
        identical: compared.iter().filter(|cell| cell.is_repeat).count(),
        median_wall_s: median(&compared, |cell| cell.wall_s),
        median_tokens: median(&compared, |cell| cell.tokens),
        cut: of_items(compared.iter().filter(|cell| cell.is_cut).count()),
        no_answer: of_items(series.count(|value| value.no_answer)),
        mean_score: means.map(|means| rounded(means.mean())),
        mean_score_ci95: means.and_then(|means| means.interval()),
        score_by_family: task_scores.map(|score| rounded(*score)).collect(),
    })
}
