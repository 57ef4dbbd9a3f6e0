//! Grades one arm's cells of one task with another arm's grader.

use super::suites::{self, ROOT, SuitePair};
use crate::base::{Error, Result};
use crate::checks::Judgement;
use crate::compare::Value;
use crate::compare::arm::{Arm, deciding_grader};
use crate::engine::evidence::RECEIPT;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::{Digest, Folder, Inputs, Stamp};
use crate::plan::Cell;
use crate::plan::compare::{ScoreKind, Terms};
use crate::sandbox;
use crate::stages::arm::SealedArm;
use crate::workloads::cells::grade::{self, Grading, Role};
use crate::workloads::cells::kinds;
use crate::workloads::cells::sandboxes::SandboxContext;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("regrade", 2, Kind::Derive);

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
pub struct TaskJob {
    pub arm: String,
    /// As the arm calls it.
    suite: String,
    /// The grading arm's grader, on its first cell of the task.
    pub grading: Grading,
    grader: Digest,
}

pub(super) fn jobs(terms: &Terms, SuitePair { graded, grading }: &SuitePair) -> Vec<TaskJob> {
    let Some(suite) = grading.plan.design.suites.get(&grading.name) else {
        return Vec::new();
    };
    let kind = crate::compare::regrading_kind(terms);
    let chosen: HashSet<_> = terms.tasks.iter().collect();

    let mut jobs = Vec::new();
    for (name, task) in &suite.tasks {
        let own = graded.suite.families.get(name);
        let Some((own, other)) = own.zip(grading.suite.families.get(name)) else {
            continue;
        };
        let is_chosen = chosen.is_empty() || chosen.contains(name);
        if !is_chosen || own.task != other.task || own.grader(kind) == other.grader(kind) {
            continue;
        }

        let id = format!("{}/{name}", grading.name);
        let (correction, grader) = deciding_grader(grading.plan, &id, task, kind);
        let cell = Cell {
            suite: grading.name.as_str().into(),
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
        jobs.push(TaskJob {
            arm: graded.arm.clone(),
            suite: graded.name.clone(),
            grading,
            grader,
        });
    }
    jobs
}

impl TaskJob {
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

    /// Each with its replicate.
    pub fn attempts<'a>(&self, arm: &'a SealedArm) -> &'a [(u32, String)] {
        arm.attempts_at(&self.suite, &self.grading.cell.task_name)
    }

    pub fn inputs(&self, arm: &SealedArm, grading_arm: &SealedArm) -> Inputs {
        let runs_programs = self.grading.grader.runs_programs();
        let sandbox = grading_arm.sandbox_digest().filter(|_| runs_programs);
        let mut inputs = Inputs::default()
            .with("grader", self.grader)
            .with_setting("programs", &self.grading.cell.task.programs)
            .with_some(grade::SANDBOX_INPUT, sandbox);

        for (_, attempt) in self.attempts(arm) {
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
        [arm, grading_arm]: [&SealedArm; 2],
        folders: [&Arc<Folder>; 2],
        context: &SandboxContext,
    ) -> Result<Vec<Regraded>> {
        let sandbox = grading_arm.sandbox();
        let mut judging = Vec::new();
        for (replicate, attempt) in self.attempts(arm) {
            judging.push(self.judge(*replicate, attempt, folders, context, &sandbox));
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

    fn value_of(&self, judgement: &Judgement) -> Value {
        let numeric = kinds::of(&self.grading.cell.task).numeric(&self.grading.grader, judgement);
        Value {
            verdict: judgement.verdict,
            score: numeric.counted(ScoreKind::Corrected),
            no_answer: false,
        }
    }

    /// Makes the new grades the ones that count for the task.
    pub fn apply(&self, arms: &mut [Arm], cells: &[Regraded]) {
        if let Some(arm) = arms.iter_mut().find(|arm| arm.row.name == self.arm)
            && let Some(family) = arm.family_mut(&self.suite, &self.grading.cell.task_name)
        {
            let values = cells.iter().map(|cell| self.value_of(&cell.judgement));
            family.regrade(self.grader, values);
        }
    }
}

pub fn tag_of(cells: &[Regraded]) -> String {
    suites::tag_of(cells.iter().map(|cell| cell.judgement.verdict))
}
