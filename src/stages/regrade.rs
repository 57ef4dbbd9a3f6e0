//! Grades one arm's cells of one task with another arm's grader, so that a comparison has one
//! yardstick.

use super::arm::{ArmCopies, SealedArm};
use crate::base::{Error, Result};
use crate::checks::{Judgement, Verdict};
use crate::compare::arm::{Arm, deciding_grader};
use crate::engine::derive::{Derive, Derived};
use crate::engine::evidence::RECEIPT;
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Folder, Inputs, Job, Stamp, Values};
use crate::plan::compare::Terms;
use crate::plan::{Cell, Plan};
use crate::results::scorecard::{CellScore, Evidence};
use crate::sandbox;
use crate::workloads::cells::grade::{self, Grading, Role};
use crate::workloads::cells::mended;
use crate::workloads::cells::sandboxes::SandboxContext;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("regrade", 2, Kind::Derive);
pub const ROOT: &str = "regrades/";

#[derive(Serialize, Deserialize)]
pub struct RegradeFile {
    pub format: Format<1>,
    /// By replicate.
    pub cells: Vec<Regraded>,
    #[serde(flatten)]
    pub stamp: Stamp,
}

#[derive(Serialize, Deserialize)]
pub struct Regraded {
    pub attempt: String,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// A task that an arm shares with the grading arm, and grades otherwise.
#[derive(Clone)]
pub struct RegradeJob {
    pub arm: String,
    /// As the arm calls it.
    suite: String,
    /// The grading arm's grader, on its first cell of the task.
    pub grading: Grading,
    grader: Digest,
}

fn confirm_all_measured(terms: &Terms, arms: &[Arm]) -> Result<()> {
    for name in &terms.arms {
        let is_measured = arms
            .iter()
            .any(|arm| arm.row.name == *name && arm.row.evidence == Evidence::Measured);
        if !is_measured {
            let message =
                format!("{name} is imported, so it has no workspaces or graders to regrade with");
            return Err(Error::bad_input(message).hint("leave out `grader`, or that arm"));
        }
    }
    Ok(())
}

/// `plans` are those of the arms that are campaigns.
pub fn jobs(terms: &Terms, plans: &[(&String, &Plan)]) -> Result<Vec<RegradeJob>> {
    let Some(reference) = &terms.grader else {
        return Ok(Vec::new());
    };
    let arms: Vec<_> = plans
        .iter()
        .map(|(name, plan)| Arm::planned(name, plan, Default::default()))
        .collect();
    confirm_all_measured(terms, &arms)?;
    let Some(position) = plans.iter().position(|(name, _)| *name == reference) else {
        return Ok(Vec::new());
    };
    let (_, plan) = plans[position];
    let grading_arm = &arms[position];
    let kind = crate::compare::regrading_kind(terms);
    let chosen_tasks: HashSet<_> = terms.tasks.iter().collect();

    let mut jobs = Vec::new();
    for (arm, (suite, families)) in arms
        .iter()
        .flat_map(|arm| arm.suites.iter().map(move |suite| (arm, suite)))
    {
        let Some((grading_suite, grading_families)) =
            crate::compare::suite_of(&arms, grading_arm, suite)
        else {
            continue;
        };
        if let Some(chosen) = &terms.suite
            && chosen != suite
            && chosen != grading_suite
        {
            continue;
        }

        for (name, family) in families.iter() {
            let is_chosen = chosen_tasks.is_empty() || chosen_tasks.contains(name);
            let needs_regrading = is_chosen
                && grading_families.get(name).is_some_and(|other| {
                    other.task == family.task && other.grader(kind) != family.grader(kind)
                });
            if !needs_regrading {
                continue;
            }
            let id = format!("{grading_suite}/{name}");
            let Some(task) = plan.design.task(&id) else {
                continue;
            };

            let (correction, grader) = deciding_grader(plan, &id, task, kind);
            let cell = Cell {
                suite: grading_suite.as_str().into(),
                task_name: name.as_str().into(),
                replicate: 1,
                task: task.clone(),
            };
            let grading = match correction {
                Some(correction) => Grading {
                    cell,
                    grader: correction.grader.clone(),
                    role: Role::Correction(correction.clone()),
                },
                None => Grading {
                    cell,
                    grader: task.grader.clone(),
                    role: Role::Raw,
                },
            };
            jobs.push(RegradeJob {
                arm: arm.row.name.clone(),
                suite: suite.clone(),
                grading,
                grader,
            });
        }
    }
    Ok(jobs)
}

impl RegradeJob {
    fn id(&self) -> String {
        format!(
            "{}/{}/{}",
            self.arm, self.suite, self.grading.cell.task_name
        )
    }

    pub fn node(&self) -> String {
        format!("regrade/{}", self.id())
    }

    pub fn file(&self) -> String {
        format!("{ROOT}{}.json", self.id())
    }

    /// With their attempts.
    pub fn cells<'a>(&self, arm: &'a SealedArm) -> Vec<(&'a CellScore, &'a String)> {
        arm.cells_of(&self.suite, &self.grading.cell.task_name)
            .into_iter()
            .filter_map(|cell| Some((cell, cell.provenance.attempt.as_ref()?)))
            .collect()
    }

    pub fn inputs(&self, arm: &SealedArm, grading_arm: &SealedArm) -> Inputs {
        let sandbox = match &grading_arm.plan.design.pins {
            Some(pins) if self.grading.grader.runs_programs() => {
                Some(Digest::of_json(&pins.sandbox))
            }
            _ => None,
        };
        let mut inputs = Inputs::default()
            .with("grader", self.grader)
            .with_setting("programs", &self.grading.cell.task.programs)
            .with_some(grade::SANDBOX_INPUT, sandbox);

        for (_, attempt) in self.cells(arm) {
            let receipt = format!("{attempt}/{RECEIPT}");
            if let Some(digest) = arm.audited.get(&receipt) {
                inputs.insert(receipt, digest);
            }
        }
        inputs
    }

    /// `folders` hold the arm's evidence, and the grading arm's rules.
    pub async fn run(
        &self,
        arm: &SealedArm,
        folders: [&Arc<Folder>; 2],
        context: &SandboxContext,
        sandbox: &sandbox::Spec,
    ) -> Result<Vec<Regraded>> {
        let mut judging = Vec::new();
        for (cell, attempt) in self.cells(arm) {
            judging.push(self.judge(cell.replicate, attempt, folders, context, sandbox));
        }
        stream::iter(judging)
            .buffered(crate::base::processors())
            .try_collect()
            .await
    }

    async fn judge(
        &self,
        replicate: u32,
        attempt_name: &str,
        [evidence, rules]: [&Arc<Folder>; 2],
        context: &SandboxContext,
        sandbox: &sandbox::Spec,
    ) -> Result<Regraded> {
        let attempt = evidence.ledger().attempt(attempt_name).cloned();
        let attempt = attempt.ok_or_else(|| {
            Error::failed(format!("the ledger of {} lacks {attempt_name}", self.arm))
        })?;

        let cell = Cell {
            suite: self.suite.as_str().into(),
            replicate,
            ..self.grading.cell.clone()
        };
        let grading = Grading {
            cell,
            ..self.grading.clone()
        };
        let judgement = grading
            .judge_under(rules, evidence, &attempt, context, sandbox)
            .await?;
        Ok(Regraded {
            attempt: attempt_name.to_owned(),
            judgement,
        })
    }

    /// Makes the new verdicts the ones that count for the task.
    pub fn apply(&self, arms: &mut [Arm], cells: &[Regraded]) {
        if let Some(arm) = arms.iter_mut().find(|arm| arm.row.name == self.arm)
            && let Some(suite) = arm.suites.get_mut(&self.suite)
            && let Some(family) = suite.get_mut(&*self.grading.cell.task_name)
        {
            family.regrade(
                self.grader,
                cells.iter().map(|cell| cell.judgement.verdict).collect(),
            );
        }
    }
}

/// The verdicts in brief, so that a grader which gives others for the same cells is found out.
pub fn tag_of(cells: &[Regraded]) -> String {
    let verdicts: Vec<_> = cells.iter().map(|cell| cell.judgement.verdict).collect();
    format!("verdicts {}", Digest::of_json(&verdicts).short())
}

pub struct Regrade {
    pub copies: Arc<ArmCopies>,
    pub job: RegradeJob,
    /// The comparison's.
    pub folder: Arc<Folder>,
    /// The arm's, and the grading arm's.
    pub folders: [Arc<Folder>; 2],
    pub sandbox_context: SandboxContext,
}

impl Regrade {
    fn sides(&self, values: &Values) -> Result<[Arc<SealedArm>; 2]> {
        Ok([
            self.copies.sealed(&self.folders[0].name, values)?,
            self.copies.sealed(&self.folders[1].name, values)?,
        ])
    }

    fn report_mended(&self, stamp: &Stamp, cells: &[Regraded]) -> Result<()> {
        let node = self.job.node();
        let sealed: Option<RegradeFile> =
            mended::sealed_otherwise(&self.folder, &node, &self.job.file(), &tag_of(cells));
        let Some(sealed) = sealed else { return Ok(()) };

        let mut changes = Vec::new();
        for (earlier, now) in sealed.cells.iter().zip(cells) {
            if earlier.attempt == now.attempt {
                let name = format!("{}:{node} of {}", self.folder.name, now.attempt);
                changes.push(mended::Change {
                    name,
                    earlier: &earlier.judgement,
                    now: &now.judgement,
                });
            }
        }
        mended::report(&sealed.stamp, stamp, changes)
    }
}

#[async_trait::async_trait]
impl Derive for Regrade {
    fn main_file(&self) -> String {
        self.job.file()
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        let [arm, grading_arm] = self.sides(values)?;
        Ok(self.job.inputs(&arm, &grading_arm))
    }

    fn can_flake(&self) -> bool {
        self.job.grading.grader.runs_programs()
    }

    fn is_upgrade(&self, earlier: &Stamp, now: &Stamp) -> bool {
        mended::is_upgrade(earlier, now)
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let [arm, grading_arm] = self.sides(&job.values)?;
        let sandbox = grading_arm
            .plan
            .design
            .pins
            .as_ref()
            .map(|pins| pins.sandbox.spec.clone())
            .unwrap_or_default();
        let cells = job
            .unless_interrupted(self.job.run(
                &arm,
                self.folders.each_ref(),
                &self.sandbox_context,
                &sandbox,
            ))
            .await?;
        self.report_mended(&job.stamp, &cells)?;

        let unscored = cells
            .iter()
            .find(|cell| cell.judgement.verdict == Verdict::Unscored);
        let problem = unscored.map(|cell| {
            format!(
                "{} is unscored: {}",
                cell.attempt,
                cell.judgement.reasons().next().map_or("", String::as_str)
            )
        });
        let tag = Some(tag_of(&cells));
        let file = pretty_json(&RegradeFile {
            format: Format::FIRST,
            cells,
            stamp: job.stamp.clone(),
        })?;
        Ok(Derived {
            files: vec![(self.main_file(), file)],
            tag,
            problem,
            detail: None,
        })
    }
}
