//! Grades a cell's stored workspace: with its task's grader, with a correction, or as it was frozen.

use super::kind::GradeOrder;
use super::run::WORKSPACE_FILE;
use super::sandboxes::SandboxContext;
use super::{kinds, mended};
use crate::agent::Facts;
use crate::base::text::{one_line, shorten};
use crate::base::{Error, Result, privacy};
use crate::checks::{Judgement, Verdict, archived};
use crate::engine::derive::{Derive, Derived, Index, OnProblem};
use crate::engine::evidence::RECEIPT;
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder, Inputs, Job, Output, Stamp, Values};
use crate::plan::pins::SandboxPin;
use crate::plan::{Cell, Correction, Grader, Plan};
use crate::sandbox;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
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
    fn from(
        Stored {
            format,
            cell,
            attempt,
            verdict,
            checks,
            files,
            stage,
            stage_version,
            key,
            inputs,
        }: Stored,
    ) -> Self {
        let judgement = Judgement {
            verdict,
            checks,
            files,
            log: String::new(),
        };
        Self {
            format,
            cell,
            attempt,
            judgement,
            stamp: Stamp {
                stage: stage.into(),
                stage_version,
                key,
                inputs,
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

impl Grading {
    /// The raw grading first, and the corrections last, in their order.
    pub fn all_of(cell: &Cell, plan: &Plan, frozen: &BTreeMap<String, Arc<Grader>>) -> Vec<Self> {
        let task = cell.task_id();
        let grading = |role, grader: &Arc<Grader>| Self {
            cell: cell.clone(),
            role,
            grader: grader.clone(),
        };
        let corrections = plan
            .corrections
            .iter()
            .filter(|correction| correction.task == task);
        let corrections = corrections
            .map(|correction| grading(Role::Correction(correction.clone()), &correction.grader));
        let frozen = frozen
            .get(&task)
            .map(|grader| grading(Role::Frozen, grader));
        [grading(Role::Raw, &cell.task.grader)]
            .into_iter()
            .chain(frozen)
            .chain(corrections)
            .collect()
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
        self.cell
            .task
            .grader
            .key
            .filter(|_| matches!(self.role, Role::Correction(_)))
    }

    /// All but the sandbox's pin and a correction's raw grade.
    pub fn inputs(&self, attempt: &Attempt) -> Result<Inputs> {
        let (task, grader) = (&self.cell.task, &self.grader);
        let mut inputs = Inputs::default()
            .with(RECEIPT_INPUT, attempt.digest_of(RECEIPT)?)
            .with("workspace", attempt.digest_of(WORKSPACE_FILE)?)
            .merged(&grader.inputs());
        if grader.runs_programs() {
            inputs = inputs
                .with_some("input/", task.input)
                .with_some("_lib/", grader.lib)
                .with_some("task.yaml", task.environment());
            inputs = inputs.with_setting("programs", &task.programs);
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
        room: &SandboxContext,
        sandbox: &sandbox::Spec,
    ) -> Result<Judgement> {
        self.judge_under(folder, folder, attempt, room, sandbox)
            .await
    }

    /// `rules` is the folder that publishes the grader.
    pub async fn judge_under(
        &self,
        rules: &Arc<Folder>,
        folder: &Arc<Folder>,
        attempt: &Attempt,
        room: &SandboxContext,
        sandbox: &sandbox::Spec,
    ) -> Result<Judgement> {
        let order = GradeOrder {
            cell: &self.cell,
            grader: &self.grader,
            task_key: self.task_key(),
            rules,
            folder,
            attempt,
            room,
            sandbox,
        };
        let mut judgement = masked(kinds::of(&self.cell.task).grade(order).await?, sandbox);

        // Work that something else cut short is no failure of the model's.
        if judgement.verdict == Verdict::Fail
            && let Some(why) = attempt.facts::<Facts>()?.finish.why_unscored()
        {
            judgement.verdict = Verdict::Unscored;
            for finding in judgement
                .checks
                .iter_mut()
                .filter(|finding| finding.verdict == Verdict::Fail)
            {
                finding.verdict = Verdict::Unscored;
                finding.reasons.insert(0, why.to_owned());
            }
        }
        Ok(judgement)
    }
}

/// Masks what the checks quote and what their programs printed.
fn masked(mut judgement: Judgement, sandbox: &sandbox::Spec) -> Judgement {
    for finding in &mut judgement.checks {
        // Without a verdict, the reason is mmbt's own error. A check that runs nothing sees only the workspace.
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
    folder.read_json(
        &file,
        *digest.ok_or_else(|| {
            Error::failed(format!(
                "{} has a result, and {} is not among the outputs",
                grading.cell,
                folder.shown(&file)
            ))
        })?,
    )
}

pub struct Grade {
    pub folder: Arc<Folder>,
    pub room: Arc<SandboxContext>,
    pub grading: Grading,
    pub run: Output<Attempt>,
    pub sandbox: Output<SandboxPin>,
    /// Its verdict is the cell's last word.
    pub decides: bool,
}

#[async_trait::async_trait]
impl Derive for Grade {
    fn main_file(&self) -> String {
        self.grading.file("json")
    }

    fn inputs(&self, values: &Values) -> Result<Inputs> {
        self.grading.inputs(&*values.output(self.run)?)
    }

    fn can_flake(&self) -> bool {
        self.grading.grader.runs_programs()
    }

    fn is_costly(&self) -> bool {
        !archived::are_simple(&self.grading.grader.checks)
    }

    fn is_upgrade(&self, earlier: &Stamp, now: &Stamp) -> bool {
        mended::is_upgrade(earlier, now)
    }

    fn on_problem(&self) -> OnProblem {
        if self.decides {
            OnProblem::Fail
        } else {
            OnProblem::Accept
        }
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let attempt = job.values.output(self.run)?;
        // A grader without programs does not wait for the pin, and does not use it.
        let sandbox = job
            .values
            .output(self.sandbox)
            .map(|pin| pin.spec.clone())
            .unwrap_or_default();
        let judgement = job
            .unless_interrupted(
                self.grading
                    .judge(&self.folder, &attempt, &self.room, &sandbox),
            )
            .await?;

        let node = self.grading.node();
        let sealed: Option<GradeFile> = mended::sealed_otherwise(
            &self.folder,
            &node,
            &self.main_file(),
            judgement.verdict.name(),
        );
        if let Some(sealed) = sealed.filter(|sealed| sealed.attempt == attempt.folder) {
            let name = format!("{}:{node}", self.folder.name);
            let change = mended::Change {
                name,
                earlier: &sealed.judgement,
                now: &judgement,
            };
            mended::report(&sealed.stamp, &job.stamp, vec![change])?;
        }

        let log_file = self.grading.file("log");
        let problem = (judgement.verdict == Verdict::Unscored).then(|| {
            let reason = shorten(
                &one_line(judgement.reasons().next().map_or("", String::as_str)),
                300,
            );
            format!("unscored: {reason}; see {}", self.folder.shown(&log_file))
        });
        let (tag, log) = (
            Some(judgement.verdict.name().to_owned()),
            judgement.log.clone(),
        );
        let grade = GradeFile {
            format: Format::FIRST,
            cell: self.grading.cell.to_string(),
            attempt: attempt.folder.clone(),
            judgement,
            stamp: job.stamp.clone(),
        };
        let mut files = vec![(self.main_file(), pretty_json(&grade)?)];
        files.extend((!log.is_empty()).then(|| (log_file, log.into_bytes())));
        Ok(Derived {
            files,
            tag,
            problem,
            detail: None,
        })
    }
}
