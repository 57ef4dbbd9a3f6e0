//! One side of a comparison, in the same shape whether it was measured, imported, or is still a
//! plan.

use super::family::{Family, Results, Suite};
use super::{rates, settings};
use crate::engine::Digest;
use crate::plan::compare::ScoreKind;
use crate::plan::{Correction, Plan, Task};
use crate::results::comparison::{ArmRow, Measure, Rate, Settings};
use crate::results::scorecard::{Evidence, Scorecard};
use crate::serve::launch::Engine;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Arm {
    pub row: ArmRow,
    pub suites: BTreeMap<String, Suite>,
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

fn measured_suites(plan: &Plan) -> BTreeMap<String, Suite> {
    let mut suites = BTreeMap::new();
    for (name, suite) in &plan.design.suites {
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
            let planned = Family {
                task: Some(Digest::of_json(&given)),
                limits: Some(task.limits.clone()),
                graders: Some([ScoreKind::Raw, ScoreKind::Corrected].map(grader)),
                n: suite.n(),
                ..Family::default()
            };
            families.insert(family.clone(), planned);
        }
        suites.insert(name.clone(), families);
    }
    suites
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
            suites.insert(import.suite.clone(), families.collect());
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

        let by_task = card
            .cells
            .chunk_by(|a, b| (&a.suite, &a.task) == (&b.suite, &b.task));
        let by_task: BTreeMap<_, _> = by_task
            .map(|cells| ((&cells[0].suite, &cells[0].task), cells))
            .collect();
        for (suite, families) in &mut arm.suites {
            // Only a cohort that was planned, so that a campaign cannot be stopped where it looks
            // best.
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
                family.n = cells.len() as u32;
                family.results = Results::Cells(cells.to_vec());
            }
        }
        arm
    }
}
