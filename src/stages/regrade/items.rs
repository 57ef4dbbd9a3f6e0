//! Scores one arm's replies of one batch with another arm's answers and scorer.

use super::suites::{self, ROOT, SuitePair};
use crate::base::{Error, Result, json};
use crate::compare::Value;
use crate::compare::arm::Arm;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder, Inputs, Stamp};
use crate::plan::compare::{ScoreKind, Terms};
use crate::plan::dataset::ItemGrader;
use crate::stages::arm::SealedArm;
use crate::workloads::cells::grade::SANDBOX_INPUT;
use crate::workloads::cells::sandboxes::SandboxContext;
use crate::workloads::items::batch::Batch;
use crate::workloads::items::grade::Grade;
use crate::workloads::items::scores::{self, Role, Scored, ScoresFile, Scoring};
use crate::workloads::items::sheet::Sheet;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::sync::Arc;

/// It changes whenever the scorers do.
pub const STAGE: Stage = Stage::new("rescore", scores::STAGE.version, Kind::Derive);

/// The first line of its file. A `Rescored` follows on each of the others.
#[derive(Serialize, Deserialize)]
struct Header {
    format: Format<1>,
    #[serde(flatten)]
    stamp: Stamp,
}

#[derive(Serialize, Deserialize)]
pub struct Rescored {
    pub id: String,
    pub grade: Grade,
}

/// A batch of a data set that an arm shares with the grading arm, and may score otherwise.
#[derive(Clone)]
pub struct ItemJob {
    pub arm: String,
    batch: Batch,
    grading_arm: String,
    grading_suite: String,
    kind: ScoreKind,
    /// The grading arm's. The last that has an answer for an item decides it.
    graders: Vec<Arc<ItemGrader>>,
    /// The items that the terms name, or none for all.
    named: Arc<HashSet<String>>,
}

/// The raw grader, and then the corrections that count. Empty if it is no data set.
fn graders_of(side: &suites::Side, kind: ScoreKind) -> Vec<Arc<ItemGrader>> {
    let Some(dataset) = side.plan.design.datasets.get(&side.name) else {
        return Vec::new();
    };
    let mut graders = vec![dataset.grader.clone()];
    for correction in &side.plan.item_corrections {
        if kind == ScoreKind::Corrected && correction.suite() == side.name {
            graders.push(correction.grader.clone());
        }
    }
    graders
}

/// A published plan lists no items, so only the sealed arms tell which of them need it.
pub(super) fn jobs(terms: &Terms, SuitePair { graded, grading }: &SuitePair) -> Vec<ItemJob> {
    let Some(dataset) = graded.plan.design.datasets.get(&graded.name) else {
        return Vec::new();
    };
    let kind = crate::compare::regrading_kind(terms);
    let graders = graders_of(grading, kind);
    if graders.is_empty() || graders == graders_of(graded, kind) {
        return Vec::new();
    }

    let named = Arc::new(HashSet::from_iter(terms.tasks.iter().cloned()));
    let replicates = 1..=dataset.n().min(terms.n.unwrap_or(u32::MAX));
    let jobs = replicates.map(|replicate| ItemJob {
        arm: graded.arm.clone(),
        batch: Batch {
            suite: graded.name.as_str().into(),
            dataset: dataset.clone(),
            replicate,
        },
        grading_arm: grading.arm.clone(),
        grading_suite: grading.name.clone(),
        kind,
        graders: graders.clone(),
        named: named.clone(),
    });
    jobs.collect()
}

pub fn render(rows: &[Rescored], stamp: Stamp) -> Result<Vec<u8>> {
    let format = Format::FIRST;
    let mut bytes = serde_json::to_vec(&Header { format, stamp })?;
    bytes.push(b'\n');
    for row in rows {
        serde_json::to_writer(&mut bytes, row)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

pub fn stamp_in(file: &[u8]) -> Option<Stamp> {
    serde_json::from_slice(json::lines(file).next()?).ok()
}

pub fn tag_of(rows: &[Rescored]) -> String {
    suites::tag_of(rows.iter().map(|row| row.grade.verdict))
}

impl ItemJob {
    fn id(&self) -> String {
        format!("{}/{}/{}", self.arm, self.batch.suite, self.batch.replicate)
    }

    pub fn node(&self) -> String {
        format!("regrade/{}", self.id())
    }

    pub fn file(&self) -> String {
        format!("{ROOT}{}.jsonl", self.id())
    }

    pub fn runs_programs(&self) -> bool {
        let mut graders = self.graders.iter();
        graders.any(|grader| grader.scorer.runs_programs())
    }

    /// The items that both arms were asked alike and score otherwise, in the order of their ids.
    pub fn items<'a>(&self, arm: &'a Arm, grading_arm: &Arm) -> Vec<&'a str> {
        let suite = arm.suites.get(&*self.batch.suite);
        let mut items = Vec::new();
        for (id, own) in suite.into_iter().flat_map(|suite| &suite.families) {
            let Some(other) = grading_arm.family(&self.grading_suite, id) else {
                continue;
            };
            let is_compared =
                own.n >= self.batch.replicate && (self.named.is_empty() || self.named.contains(id));
            let is_scored_alike = own.grader(self.kind) == other.grader(self.kind);
            if is_compared && own.task == other.task && !is_scored_alike {
                items.push(id.as_str());
            }
        }
        items
    }

    /// Whether a limit cut an item's reply, which then fails under any scorer.
    pub fn is_cut(&self, arm: &Arm, id: &str) -> bool {
        let family = arm.family(&self.batch.suite, id);
        let index = self.batch.replicate as usize - 1;
        let cell = family.and_then(|family| family.cells().get(index));
        cell.is_some_and(|cell| cell.is_cut)
    }

    pub fn inputs(&self, arm: &SealedArm, grading_arm: &SealedArm) -> Inputs {
        // The arm's own scores say which reply is each item's.
        let own_scores = Scoring {
            batch: self.batch.clone(),
            role: Role::Raw,
            grader: self.batch.dataset.grader.clone(),
        };
        let items = self.items(&arm.arm, &grading_arm.arm);
        let sandbox = grading_arm.sandbox_digest();
        Inputs::default()
            .with("graders", Digest::of_json(&self.graders))
            .with("items", Digest::of_json(&items))
            .with_some("replies", arm.counted.get(&own_scores.file()))
            .with_some(SANDBOX_INPUT, sandbox.filter(|_| self.runs_programs()))
    }

    /// `evidence` is the arm's folder, and `rules` the grading arm's.
    pub async fn run(
        &self,
        [arm, grading_arm]: [&SealedArm; 2],
        [evidence, rules]: [&Arc<Folder>; 2],
        context: &SandboxContext,
    ) -> Result<Vec<Rescored>> {
        let attempts = self.batch.attempts(&arm.plan, &evidence.ledger())?;
        let sandbox = grading_arm.sandbox();
        let stamp = STAGE.stamp(Inputs::default());
        let items = self.items(&arm.arm, &grading_arm.arm);
        let mut left: HashSet<_> = items.into_iter().collect();

        let mut rows = Vec::new();
        for grader in self.graders.iter().rev() {
            if left.is_empty() {
                break;
            }
            let mut sheet = Sheet::open(evidence, &self.batch, &attempts, (rules, grader))?;
            sheet.keep_only(|id| left.contains(id))?;
            let scored =
                Scored::make(sheet.into(), stamp.clone(), rules, context, &sandbox).await?;
            for row in ScoresFile::new(Lines::of_bytes(self.file(), scored.bytes)?)?.rows() {
                let row = row?;
                left.remove(row.item.id.as_str());
                rows.push(Rescored {
                    id: row.item.id,
                    grade: row.grade,
                });
            }
        }

        if let Some(id) = left.iter().min() {
            let cell = self.batch.cell_id(id);
            let message = format!(
                "{}:{cell} has no reply, or no answer to regrade with",
                self.arm
            );
            return Err(Error::failed(message));
        }
        rows.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        Ok(rows)
    }

    /// Its file, from the comparison's folder.
    pub fn read(&self, folder: &Folder, digest: Digest) -> Result<(Stamp, Vec<Rescored>)> {
        let lines = Lines::open(folder, &self.file(), digest)?;
        let header: Header = lines.parse(0)?;
        let rows = (1..lines.count()).map(|line| lines.parse(line));
        Ok((header.stamp, rows.collect::<Result<_>>()?))
    }

    fn positions(&self, arms: &[Arm]) -> Option<[usize; 2]> {
        let position = |name: &String| arms.iter().position(|arm| arm.row.name == *name);
        Some([position(&self.arm)?, position(&self.grading_arm)?])
    }

    /// Gives an item the grading arm's grader, and its next replicate's value if that is known.
    fn regrade(&self, arms: &mut [Arm], id: &str, value: Option<Value>) {
        let Some([graded, grading]) = self.positions(arms) else {
            return;
        };
        if let Some(other) = arms[grading].family(&self.grading_suite, id)
            && let Some(grader) = other.grader(self.kind)
            && let Some(own) = arms[graded].family_mut(&self.batch.suite, id)
        {
            own.regrade(grader, value);
        }
    }

    /// Makes the new grades the ones that count.
    pub fn apply(&self, arms: &mut [Arm], rows: &[Rescored]) {
        for Rescored { id, grade } in rows {
            let value = Value {
                verdict: grade.verdict,
                score: Some(grade.score),
                no_answer: grade.no_answer,
            };
            self.regrade(arms, id, Some(value));
        }
    }

    /// The same for arms that have no results yet.
    pub fn foresee(&self, arms: &mut [Arm]) {
        let Some([graded, grading]) = self.positions(arms) else {
            return;
        };
        let items = self.items(&arms[graded], &arms[grading]);
        let items: Vec<_> = items.into_iter().map(str::to_owned).collect();
        for id in items {
            self.regrade(arms, &id, None);
        }
    }
}
