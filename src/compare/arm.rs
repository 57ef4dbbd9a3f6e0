//! One side of a comparison, in the same shape whether it was measured, imported, or is still a
//! plan.

pub use super::family::Suite;

use super::family::{Family, Results};
use super::outcome::Outcome;
use super::{items, rates, settings};
use crate::engine::Digest;
use crate::plan::compare::ScoreKind;
use crate::plan::{Correction, Plan, Task};
use crate::results::comparison::{ArmRow, Measure, Rate, Settings};
use crate::results::scorecard::{Evidence, Scorecard};
use crate::serve::launch::Engine;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Earlier scorecards lack the scores that tasks' graders printed.
const FIRST_WITH_TASK_SCORES: u32 = 3;

#[derive(Clone)]
pub struct Arm {
    pub row: ArmRow,
    pub suites: BTreeMap<String, Arc<Suite>>,
    pub speed: BTreeMap<Measure, Rate>,
}

/// The correction, if any, that has the last word on a task for one kind of score, and the identity
/// of that grader.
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

fn measured_suites(plan: &Plan) -> BTreeMap<String, Arc<Suite>> {
    let mut suites = BTreeMap::new();
    for (name, suite) in &plan.design.suites {
        let mut families = BTreeMap::<String, Family>::new();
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
            let planned = Family {
                task: Some(Digest::of_json(&given)),
                limits: Some(task.limits.clone()),
                graders: Some([ScoreKind::Raw, ScoreKind::Corrected].map(grader)),
                n: suite.n(),
                ..Family::default()
            };
            families.insert(family.clone(), planned);
        }
        suites.insert(name.clone(), Arc::new(Suite::of_tasks(families)));
    }
    for (name, dataset) in &plan.design.datasets {
        suites.insert(name.clone(), Arc::new(items::planned(plan, name, dataset)));
    }
    suites
}

/// Whether a suite's cells lack scores only because no grader had one to print. They can then be
/// set against those of an arm that earned some.
fn verdicts_are_scores(card: &Scorecard, suite: &str) -> bool {
    let mut cells = card.cells.iter().filter(|cell| cell.suite == suite);
    card.evidence == Evidence::Measured
        && card.stamp.stage_version >= FIRST_WITH_TASK_SCORES
        && card
            .suites
            .get(suite)
            .is_some_and(|score| score.unused_scores.is_none())
        && cells.all(|cell| cell.numeric.rewards.is_none())
}

/// Gives each task its results, and a data set its items.
fn add_results(name: &str, suite: &mut Suite, card: &Scorecard) {
    // Only a cohort that was planned, so that a campaign cannot be stopped where it looks best.
    let cohort = card.suites.get(name).and_then(|score| score.cohorts.last());
    let n = cohort.map_or(0, |cohort| cohort.n);
    let verdicts_are_scores = verdicts_are_scores(card, name);
    for family in suite.families.values_mut() {
        family.n = 0;
        family.results = Results::Cells(Vec::new());
    }

    let mut groups = items::Groups::default();
    let by_task = card
        .cells
        .chunk_by(|a, b| (&a.suite, &a.task) == (&b.suite, &b.task));
    for cells in by_task.filter(|cells| cells[0].suite == name) {
        let task = &cells[0].task;
        if let Some(item) = items::sealed(&cells[0], &mut groups) {
            suite.families.insert(task.clone(), item);
        }
        let Some(family) = suite.families.get_mut(task) else {
            continue;
        };
        let cells = cells.get(..n as usize).unwrap_or_default();
        let outcomes = cells
            .iter()
            .map(|cell| Outcome::of(cell, verdicts_are_scores));
        family.n = cells.len() as u32;
        family.results = Results::Cells(outcomes.collect());
    }
}

impl Arm {
    /// As it will be once it is built.
    pub fn planned(name: &str, plan: &Plan, mut settings: Settings) -> Self {
        let mut suites = measured_suites(plan);
        let import = plan.design.import.as_ref();
        if let Some(import) = import {
            let n = import.cohorts.last().copied().unwrap_or_default();
            let families = import
                .tasks
                .iter()
                .map(|task| (task.clone(), Family::of(n, Results::Planned)));
            let suite = Suite::of_tasks(families.collect());
            suites.insert(import.suite.clone(), Arc::new(suite));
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
        arm.speed = rates::of_scorecard(name, card);
        for (name, suite) in &mut arm.suites {
            add_results(name, Arc::make_mut(suite), card);
        }
        arm
    }

    pub fn family(&self, suite: &str, task: &str) -> Option<&Family> {
        self.suites.get(suite)?.families.get(task)
    }

    pub fn family_mut(&mut self, suite: &str, task: &str) -> Option<&mut Family> {
        Arc::make_mut(self.suites.get_mut(suite)?)
            .families
            .get_mut(task)
    }
}
