//! Grades one arm's cells of one task with another arm's grader, so that a comparison has one yardstick.

use super::arm::Sealed;
use super::compare::ArmCopies;
use crate::base::{Error, Result};
use crate::checks::{Judgement, Verdict};
use crate::compare::arm::{Arm, deciding_grader};
use crate::engine::derive::{Derive, Derived};
use crate::engine::evidence::RECEIPT;
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Folder, Inputs, Job, Stamp, Values};
use crate::plan::compare::{ScoreKind, Terms};
use crate::plan::{Cell, Plan};
use crate::results::scorecard::{CellScore, Evidence};
use crate::sandbox;
use crate::workloads::cells::grade::{self, Grading, Role};
use crate::workloads::cells::mended;
use crate::workloads::cells::sandboxes::SandboxContext;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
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

/// `plans` are those of the arms that are campaigns.
pub fn jobs(terms: &Terms, plans: &[(&String, &Plan)]) -> Result<Vec<RegradeJob>> {
    let Some(reference) = &terms.grader else {
        return Ok(Vec::new());
    };
    let arms: Vec<_> = plans
        .iter()
        .map(|(name, plan)| Arm::planned(name, plan, Default::default()))
        .collect();
    let is_measured = |name: &&String| {
        arms.iter()
            .any(|arm| arm.row.name == **name && arm.row.evidence == Evidence::Measured)
    };
    if let Some(name) = terms.arms.iter().find(|name| !is_measured(name)) {
        return Err(Error::bad_input(format!(
            "{name} is imported, so it has no workspaces or graders to regrade with"
        ))
        .hint("leave out `grader`, or that arm"));
    }
    let (kind, mut jobs): (ScoreKind, _) = (crate::compare::regrading_kind(terms), Vec::new());
    let Some(((_, plan), grading_arm)) = plans
        .iter()
        .zip(&arms)
        .find(|((name, _), _)| *name == reference)
    else {
        return Ok(jobs);
    };
    for (arm, (suite, families)) in arms
        .iter()
        .flat_map(|arm| arm.suites.iter().map(move |suite| (arm, suite)))
    {
        let Some((own_suite, own)) = crate::compare::suite_of(&arms, grading_arm, suite) else {
            continue;
        };
        let is_chosen = |task: &String| {
            (terms.tasks.is_empty() || terms.tasks.contains(task))
                && terms
                    .suite
                    .as_ref()
                    .is_none_or(|it| it == suite || it == own_suite)
        };
        for (name, family) in families.iter().filter(|(name, _)| is_chosen(name)) {
            let id = format!("{own_suite}/{name}");
            let needs_it = own.get(name).is_some_and(|own| {
                own.task == family.task && own.grader(kind) != family.grader(kind)
            });
            let Some(task) = plan.design.task(&id).filter(|_| needs_it) else {
                continue;
            };
            let (correction, grader) = deciding_grader(plan, &id, task, kind);
            let cell = Cell {
                suite: own_suite.as_str().into(),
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
    pub fn cells<'a>(&self, arm: &'a Sealed) -> Vec<(&'a CellScore, &'a String)> {
        let own =
            arm.card.cells.iter().filter(|cell| {
                cell.suite == self.suite && *cell.task == *self.grading.cell.task_name
            });
        own.filter_map(|cell| Some((cell, cell.provenance.attempt.as_ref()?)))
            .collect()
    }

    pub fn inputs(&self, arm: &Sealed, grading_arm: &Sealed) -> Inputs {
        let sandbox = grading_arm
            .plan
            .design
            .pins
            .as_ref()
            .filter(|_| self.grading.grader.runs_programs());
        let mut inputs = Inputs::default()
            .with("grader", self.grader)
            .with_setting("programs", &self.grading.cell.task.programs)
            .with_some(
                grade::SANDBOX_INPUT,
                sandbox.map(|pins| Digest::of_json(&pins.sandbox)),
            );
        for receipt in self
            .cells(arm)
            .into_iter()
            .map(|(_, attempt)| format!("{attempt}/{RECEIPT}"))
        {
            arm.audited
                .get(&receipt)
                .into_iter()
                .for_each(|digest| inputs.insert(receipt.clone(), digest));
        }
        inputs
    }

    /// `folders` hold the arm's evidence, and the grading arm's rules.
    pub async fn run(
        &self,
        arm: &Sealed,
        folders: [&Arc<Folder>; 2],
        room: &SandboxContext,
        sandbox: &sandbox::Spec,
    ) -> Result<Vec<Regraded>> {
        let judge = async |replicate: u32, name: String| {
            let attempt =
                folders[0].ledger().attempt(&name).cloned().ok_or_else(|| {
                    Error::failed(format!("the ledger of {} lacks {name}", self.arm))
                })?;
            let cell = Cell {
                suite: self.suite.as_str().into(),
                replicate,
                ..self.grading.cell.clone()
            };
            let judgement = Grading {
                cell,
                ..self.grading.clone()
            }
            .judge_under(folders[1], folders[0], &attempt, room, sandbox)
            .await?;
            Ok::<_, Error>(Regraded {
                attempt: name,
                judgement,
            })
        };
        let judging: Vec<_> = self
            .cells(arm)
            .into_iter()
            .map(|(cell, attempt)| judge(cell.replicate, attempt.clone()))
            .collect();
        stream::iter(judging)
            .buffered(crate::base::processors())
            .try_collect()
            .await
    }

    /// Makes the new verdicts the ones that count for the task.
    pub fn apply(&self, arms: &mut [Arm], cells: &[Regraded]) {
        let arm = arms.iter_mut().find(|arm| arm.row.name == self.arm);
        if let Some(family) = arm.and_then(|arm| {
            arm.suites
                .get_mut(&self.suite)?
                .get_mut(&*self.grading.cell.task_name)
        }) {
            family.regrade(
                self.grader,
                cells.iter().map(|cell| cell.judgement.verdict).collect(),
            );
        }
    }
}

/// The verdicts in brief, so that a grader which gives others for the same cells is found out.
pub fn tag_of(cells: &[Regraded]) -> String {
    format!(
        "verdicts {}",
        Digest::of_json(
            &cells
                .iter()
                .map(|cell| cell.judgement.verdict)
                .collect::<Vec<_>>()
        )
        .short()
    )
}

pub struct Regrade {
    pub roster: Arc<ArmCopies>,
    pub errand: RegradeJob,
    /// The comparison's.
    pub folder: Arc<Folder>,
    /// The arm's, and the grading arm's.
    pub folders: [Arc<Folder>; 2],
    pub room: SandboxContext,
}

impl Regrade {
    fn sides(&self, values: &Values) -> Result<[Arc<Sealed>; 2]> {
        Ok([
            self.roster.sealed(&self.folders[0].name, values)?,
            self.roster.sealed(&self.folders[1].name, values)?,
        ])
    }

    fn report_mended(&self, stamp: &Stamp, cells: &[Regraded]) -> Result<()> {
        let node = self.errand.node();
        let sealed: Option<RegradeFile> =
            mended::sealed_otherwise(&self.folder, &node, &self.errand.file(), &tag_of(cells));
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
        self.errand.file()
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        let [arm, grading_arm] = self.sides(values)?;
        Ok(self.errand.inputs(&arm, &grading_arm))
    }

    fn can_flake(&self) -> bool {
        self.errand.grading.grader.runs_programs()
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
            .unless_interrupted(self.errand.run(
                &arm,
                self.folders.each_ref(),
                &self.room,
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
