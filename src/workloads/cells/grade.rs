//! Grades a cell's stored workspace: with its task's grader, a correction, or the frozen grader.

use super::kind::GradeOrder;
use super::kinds;
use super::run::WORKSPACE_FILE;
use super::sandboxes::SandboxContext;
use crate::agent::Facts;
use crate::base::{Error, Result, privacy};
use crate::checks::{Judgement, Verdict};
use crate::engine::derive::Index;
use crate::engine::evidence::RECEIPT;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder, Inputs, Stamp};
use crate::plan::{Cell, Correction, Grader, Plan, record};
use crate::sandbox;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("grade", 2, Kind::Derive);
pub const CORRECT: Stage = Stage::new("correct", 2, Kind::Derive);

/// The names of the inputs that come by edges.
pub const RECEIPT_INPUT: &str = "receipt";
pub const SANDBOX_INPUT: &str = "sandbox";
pub const RAW_GRADE_INPUT: &str = "raw grade";

#[derive(Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct GradeFile {
    pub format: Format<1>,
    pub cell: String,
    pub attempt: String,
    #[serde(flatten)]
    pub judgement: Judgement,
    #[serde(flatten)]
    pub stamp: Stamp,
}

/// The same fields, which serde reads several times faster when none is flattened.
#[derive(Deserialize)]
struct Stored {
    format: Format<1>,
    cell: String,
    attempt: String,
    verdict: Verdict,
    checks: Vec<crate::checks::Finding>,
    files: BTreeMap<String, Option<Digest>>,
    stage: String,
    stage_version: u32,
    key: crate::engine::Key,
    inputs: Inputs,
}

impl From<Stored> for GradeFile {
    fn from(stored: Stored) -> Self {
        Self {
            format: stored.format,
            cell: stored.cell,
            attempt: stored.attempt,
            judgement: Judgement {
                verdict: stored.verdict,
                checks: stored.checks,
                files: stored.files,
                log: String::new(),
            },
            stamp: Stamp {
                stage: stored.stage.into(),
                stage_version: stored.stage_version,
                key: stored.key,
                inputs: stored.inputs,
            },
        }
    }
}

#[derive(Clone)]
pub enum Role {
    Raw,
    /// The grader that an amendment replaced after results existed.
    Frozen,
    Correction(Arc<Correction>),
}

/// One grader on one cell.
#[derive(Clone)]
pub struct Grading {
    pub cell: Cell,
    pub role: Role,
    pub grader: Arc<Grader>,
}

/// A plan's frozen graders and corrections by `SUITE/TASK`, for a walk over all its cells.
pub struct Graders<'a> {
    frozen: BTreeMap<String, Arc<Grader>>,
    corrections: HashMap<&'a str, Vec<&'a Arc<Correction>>>,
}

impl<'a> Graders<'a> {
    pub fn of(folder: &Folder, plan: &'a Plan) -> Result<Self> {
        let frozen = record::frozen_graders(folder, plan)?;
        let mut corrections = HashMap::<_, Vec<_>>::new();
        for correction in &plan.corrections {
            corrections
                .entry(correction.task.as_str())
                .or_default()
                .push(correction);
        }
        Ok(Self {
            frozen,
            corrections,
        })
    }

    /// As `Grading::all_of`, without its search of the corrections.
    pub fn gradings(&self, cell: &Cell) -> Vec<Grading> {
        let task = cell.task_id();
        let corrections = self.corrections.get(task.as_str()).into_iter().flatten();
        Grading::in_order(cell, self.frozen.get(&task), corrections.copied())
    }
}

impl Grading {
    /// The raw grading first, and the corrections last, in their order.
    pub fn all_of(cell: &Cell, plan: &Plan, frozen: &BTreeMap<String, Arc<Grader>>) -> Vec<Self> {
        let task = cell.task_id();
        let corrections = plan
            .corrections
            .iter()
            .filter(|correction| correction.task == task);
        Self::in_order(cell, frozen.get(&task), corrections)
    }

    fn in_order<'a>(
        cell: &Cell,
        frozen: Option<&Arc<Grader>>,
        corrections: impl Iterator<Item = &'a Arc<Correction>>,
    ) -> Vec<Self> {
        let mut gradings = vec![Self::new(cell, Role::Raw, &cell.task.grader)];
        if let Some(grader) = frozen {
            gradings.push(Self::new(cell, Role::Frozen, grader));
        }
        for correction in corrections {
            let role = Role::Correction(correction.clone());
            gradings.push(Self::new(cell, role, &correction.grader));
        }
        gradings
    }

    fn new(cell: &Cell, role: Role, grader: &Arc<Grader>) -> Self {
        Self {
            cell: cell.clone(),
            role,
            grader: grader.clone(),
        }
    }

    pub fn stage(&self) -> Stage {
        if matches!(self.role, Role::Correction(_)) {
            CORRECT
        } else {
            STAGE
        }
    }

    pub fn node(&self) -> String {
        match &self.role {
            Role::Raw => format!("grade/{}", self.cell),
            Role::Frozen => format!("frozen/{}", self.cell),
            Role::Correction(correction) => format!("correct/{}/{}", correction.name, self.cell),
        }
    }

    pub fn file(&self, ending: &str) -> String {
        match &self.role {
            Role::Raw => format!("grades/{}.{ending}", self.cell),
            Role::Frozen => format!("frozen-grades/{}.{ending}", self.cell),
            Role::Correction(correction) => {
                format!("corrections/{}/{}.{ending}", correction.name, self.cell)
            }
        }
    }

    /// A correction's programs can also read the key of the grader that they correct.
    fn task_key(&self) -> Option<Digest> {
        match self.role {
            Role::Correction(_) => self.cell.task.grader.key,
            Role::Raw | Role::Frozen => None,
        }
    }

    /// All but the sandbox's pin and a correction's raw grade.
    pub fn inputs(&self, attempt: &Attempt) -> Result<Inputs> {
        let task = &self.cell.task;
        let grader = &self.grader;
        let mut inputs = Inputs::default()
            .with(RECEIPT_INPUT, attempt.digest_of(RECEIPT)?)
            .with("workspace", attempt.digest_of(WORKSPACE_FILE)?)
            .merged(&grader.inputs());
        if grader.runs_programs() {
            inputs = inputs
                .with_some("input/", task.input)
                .with_some("_lib/", grader.lib)
                .with_some("task.yaml", task.environment())
                .with_setting("programs", &task.programs);
        }
        if let Role::Correction(correction) = &self.role {
            inputs = inputs
                .with("raw grader", task.grader.digest())
                .with("correction", Digest::of_json(correction));
        }
        Ok(inputs)
    }

    /// Grades an attempt from the published folder alone.
    pub async fn judge(
        &self,
        folder: &Arc<Folder>,
        attempt: &Attempt,
        context: &SandboxContext,
        sandbox: &sandbox::Spec,
    ) -> Result<Judgement> {
        self.judge_under(folder, folder, attempt, context, sandbox)
            .await
    }

    /// `rules` is the folder that publishes the grader.
    pub async fn judge_under(
        &self,
        rules: &Arc<Folder>,
        folder: &Arc<Folder>,
        attempt: &Attempt,
        context: &SandboxContext,
        sandbox: &sandbox::Spec,
    ) -> Result<Judgement> {
        let order = GradeOrder {
            cell: &self.cell,
            grader: &self.grader,
            task_key: self.task_key(),
            rules,
            folder,
            attempt,
            context,
            sandbox,
        };
        let mut judgement = masked(kinds::of(&self.cell.task).grade(order).await?, sandbox);

        // Work that something else cut short is no failure of the model's.
        if judgement.verdict == Verdict::Fail
            && let Some(why) = attempt.facts::<Facts>()?.finish.why_unscored()
        {
            judgement.verdict = Verdict::Unscored;
            for finding in &mut judgement.checks {
                if finding.verdict == Verdict::Fail {
                    finding.verdict = Verdict::Unscored;
                    finding.reasons.insert(0, why.to_owned());
                }
            }
        }
        Ok(judgement)
    }
}

/// Masks what the checks quote and what their programs printed.
fn masked(mut judgement: Judgement, sandbox: &sandbox::Spec) -> Judgement {
    for finding in &mut judgement.checks {
        // Without a verdict, the reason is mmbt's own error. A check that runs nothing sees only
        // the workspace.
        let sees_the_machine = sandbox.kind == sandbox::Kind::None && finding.check.is_program();
        let tells_of_the_machine = sees_the_machine || finding.verdict == Verdict::Unscored;
        let mask = if tells_of_the_machine {
            privacy::mask
        } else {
            privacy::mask_sandboxed
        };

        for reason in &mut finding.reasons {
            *reason = mask(reason);
        }
        for defect in &mut finding.defects {
            defect.place = mask(&defect.place);
            defect.what = mask(&defect.what);
        }
        privacy::mask_strings(&mut finding.details, mask);
    }

    let mask = if sandbox.kind == sandbox::Kind::None {
        privacy::mask
    } else {
        privacy::mask_sandboxed
    };
    judgement.log = mask(&judgement.log);
    judgement
}

/// Gives the grade of one grading of one cell.
pub type Grades<'a> = dyn Fn(&Grading, &Attempt) -> Result<GradeFile> + Sync + 'a;

pub fn read_grade(folder: &Folder, index: &Index, grading: &Grading) -> Result<GradeFile> {
    let file = grading.file("json");
    let digest = index
        .get(&grading.node())
        .and_then(|record| record.files.get(&file));
    let Some(digest) = digest else {
        return Err(Error::failed(format!(
            "{} has a result, and {} is not among the outputs",
            grading.cell,
            folder.shown(&file)
        )));
    };
    folder.read_json(&file, *digest)
}
