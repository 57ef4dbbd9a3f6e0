//! One side of a comparison, in the same shape whether it was measured, imported, or is still a plan.

use super::settings;
use crate::agent::limits::Limits;
use crate::checks::Verdict;
use crate::engine::Digest;
use crate::plan::compare::ScoreKind;
use crate::plan::{Correction, Plan, Task};
use crate::results::comparison::{ArmRow, Measure, Rate, Settings, Tally};
use crate::results::scorecard::{CellScore, Evidence, Score, Scorecard};
use crate::serve::launch::Engine;
use crate::stats::{self, families};
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Arm {
    pub row: ArmRow,
    pub suites: BTreeMap<String, Suite>,
    pub speed: BTreeMap<Measure, Rate>,
}

pub type Suite = BTreeMap<String, Family>;

/// What is absent is unknown.
#[derive(Default)]
pub struct Family {
    /// All that the model is given of the task.
    pub task: Option<Digest>,
    pub limits: Option<Limits>,
    /// Raw, and corrected.
    graders: Option<[Digest; 2]>,
    /// Its largest complete cohort, or 0.
    pub n: u32,
    pub results: Results,
    /// By replicate, under the comparison's one grader.
    regraded: Option<Vec<Verdict>>,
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

/// The correction, if any, that has the last word on a task for one kind of score, and the identity of that grader.
pub fn deciding_grader<'a>(
    plan: &'a Plan,
    id: &str,
    task: &Task,
    kind: ScoreKind,
) -> (Option<&'a Arc<Correction>>, Digest) {
    match plan
        .corrections
        .iter()
        .rfind(|correction| kind == ScoreKind::Corrected && correction.task == id)
    {
        // A correction's programs can read the key of the grader that they correct.
        Some(correction) => (
            Some(correction),
            Digest::of_json(&(&correction.grader, task.grader.key)),
        ),
        None => (None, task.grader.digest()),
    }
}

fn measured_suites(plan: &Plan) -> BTreeMap<String, Suite> {
    let suite_of = |(name, suite): (&String, &crate::plan::Suite)| {
        let mut families = Suite::new();
        for (family, task) in suite.tasks_in_order() {
            let base = task
                .builds_on
                .as_ref()
                .and_then(|base| families.get(&base.task)?.task);
            let given = (
                task.prompt,
                task.system,
                task.input,
                task.environment(),
                task.optional_run_inputs(),
                base,
            );
            let grader = |kind| deciding_grader(plan, &format!("{name}/{family}"), task, kind).1;
            let own = Family {
                task: Some(Digest::of_json(&given)),
                limits: Some(task.limits.clone()),
                graders: Some([ScoreKind::Raw, ScoreKind::Corrected].map(grader)),
                n: suite.n(),
                ..Family::default()
            };
            families.insert(family.clone(), own);
        }
        (name.clone(), families)
    };
    plan.design.suites.iter().map(suite_of).collect()
}

impl Arm {
    /// As it will be once it is built.
    pub fn planned(name: &str, plan: &Plan, mut settings: Settings) -> Self {
        let (mut suites, import) = (measured_suites(plan), plan.design.import.as_ref());
        if let Some(import) = import {
            let family = || {
                Family::of(
                    import.cohorts.last().copied().unwrap_or_default(),
                    Results::Planned,
                )
            };
            suites.insert(
                import.suite.clone(),
                import
                    .tasks
                    .iter()
                    .map(|task| (task.clone(), family()))
                    .collect(),
            );
            settings.extend(settings::named_weights(import.model.as_deref()));
        }
        let pins = plan.design.pins.as_ref();
        let row = ArmRow {
            name: name.to_owned(),
            title: plan.title.clone(),
            evidence: if import.is_some() {
                Evidence::Imported
            } else {
                Evidence::Measured
            },
            seal: None,
            settings,
            weights_unseen: pins.is_some_and(|pins| {
                pins.model.files.is_empty() || pins.runtime.engine == Engine::Endpoint
            }),
            set_aside: 0,
            note: None,
        };
        Self {
            row,
            suites,
            speed: BTreeMap::new(),
        }
    }

    pub fn sealed(name: &str, plan: &Plan, card: &Scorecard, seal: Digest) -> Self {
        let mut arm = Self::planned(name, plan, settings::of_scorecard(card));
        arm.row.seal = Some(seal);
        arm.row.set_aside = card.superseded.len()
            + card
                .excluded
                .iter()
                .filter(|attempt| attempt.by == "author")
                .count();
        arm.speed = super::speed::of_scorecard(name, card);
        let by_task = card
            .cells
            .chunk_by(|a, b| (&a.suite, &a.task) == (&b.suite, &b.task));
        let by_task: BTreeMap<_, _> = by_task
            .map(|cells| ((&cells[0].suite, &cells[0].task), cells))
            .collect();
        for (suite, families) in &mut arm.suites {
            // Only a cohort that was planned, so that a campaign cannot be stopped where it looks best.
            let n = card
                .suites
                .get(suite)
                .and_then(|score| score.cohorts.last())
                .map_or(0, |cohort| cohort.n);
            for (task, family) in families {
                let cells = by_task
                    .get(&(suite, task))
                    .and_then(|cells| cells.get(..n as usize))
                    .unwrap_or_default();
                (family.n, family.results) = (cells.len() as u32, Results::Cells(cells.to_vec()));
            }
        }
        arm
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
        self.graders.map(|[raw, corrected]| {
            if kind == ScoreKind::Raw {
                raw
            } else {
                corrected
            }
        })
    }

    pub fn regrade(&mut self, grader: Digest, verdicts: Vec<Verdict>) {
        (self.graders, self.regraded) = (Some([grader; 2]), Some(verdicts));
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

    fn own_verdicts(&self, n: usize, kind: ScoreKind) -> Vec<Verdict> {
        self.cells()
            .iter()
            .take(n)
            .map(|cell| {
                if kind == ScoreKind::Raw {
                    cell.raw
                } else {
                    cell.corrected
                }
            })
            .collect()
    }

    fn own_passes(&self, n: usize, kind: ScoreKind) -> Option<usize> {
        match self.results {
            Results::Totals { raw, .. } if kind == ScoreKind::Raw => Some(raw),
            Results::Totals { corrected, .. } => corrected,
            _ => Some(how_many(&self.own_verdicts(n, kind), Verdict::Pass)),
        }
    }

    /// Passes, and cells without a verdict.
    fn counted(&self, n: usize, kind: ScoreKind) -> Option<(usize, usize)> {
        match self
            .regraded
            .as_ref()
            .map(|verdicts| &verdicts[..n.min(verdicts.len())])
        {
            Some(verdicts) => Some((
                how_many(verdicts, Verdict::Pass),
                how_many(verdicts, Verdict::Unscored),
            )),
            None => Some((
                self.own_passes(n, kind)?,
                how_many(&self.own_verdicts(n, kind), Verdict::Unscored),
            )),
        }
    }
}

fn how_many(verdicts: &[Verdict], sought: Verdict) -> usize {
    verdicts
        .iter()
        .filter(|verdict| **verdict == sought)
        .count()
}

/// Absent if the families lack this kind of score.
pub fn tally(families: &[&Family], n: u32, kind: ScoreKind) -> Option<Tally> {
    let n = n as usize;
    let counted = families
        .iter()
        .map(|family| family.counted(n, kind))
        .collect::<Option<Vec<_>>>()?;
    let (by_family, unscored): (Vec<_>, Vec<_>) = counted.into_iter().unzip();
    let (cells, passes) = (families.len() * n, by_family.iter().sum());
    let clusters: Vec<_> = by_family
        .iter()
        .map(|&passes| families::Family { passes, runs: n })
        .collect();
    let (clustered_se, clustered_ci95) = families::clustered(&clusters);
    let own = |kind| {
        families
            .iter()
            .map(|family| family.own_passes(n, kind))
            .sum::<Option<usize>>()
    };
    let score = Score::of(
        &families
            .iter()
            .flat_map(|family| family.cells().iter().take(n))
            .collect::<Vec<_>>(),
    );
    Some(Tally {
        cells,
        passes,
        by_family,
        ci95: stats::wilson(passes, cells),
        clustered_se,
        clustered_ci95,
        raw: own(ScoreKind::Raw)?,
        corrected: own(ScoreKind::Corrected),
        unscored: unscored.iter().sum(),
        identical: score.identical,
        median_wall_s: score.median_wall_s,
        median_tokens: score.median_tokens,
    })
}
