//! One grader's scores of one batch: a file with a header, and then a row for each item.
//!
//! A row repeats what the scorecard needs of its reply, so a clone without the evidence can still
//! count.

use super::batch::{Attempts, Batch};
use super::grade::{self, Grade};
use super::programs::Programs;
use super::replies::{Excluded, Place};
use super::sheet::{Case, Sheet};
use crate::agent::Finish;
use crate::base::{Error, Result, blocking, is_default};
use crate::engine::derive::Index;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder, Inputs, Stamp};
use crate::plan::dataset::{Fingerprint, ItemCorrection, ItemGrader};
use crate::plan::{Plan, record};
use crate::sandbox;
use crate::workloads::cells::sandboxes::SandboxContext;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::sync::Arc;

/// A change to any scorer's verdicts needs a new version.
pub const STAGE: Stage = Stage::new("score", 2, Kind::Derive);

#[derive(Clone)]
pub enum Role {
    Raw,
    /// The grader that an amendment replaced after results existed.
    Frozen,
    Correction(Arc<ItemCorrection>),
}

/// One grader on one batch.
#[derive(Clone)]
pub struct Scoring {
    pub batch: Batch,
    pub role: Role,
    pub grader: Arc<ItemGrader>,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: Format<1>,
    /// For each valid attempt, its whole replies that are no item's any more.
    pub unused: Vec<usize>,
    #[serde(flatten)]
    pub stamp: Stamp,
}

/// What is known of an item apart from its grade.
#[serde_with::skip_serializing_none]
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub id: String,
    /// Its line among the questions, from 0.
    pub line: usize,
    pub group: Option<String>,
    pub question: Fingerprint,
    pub grader: Fingerprint,
    pub reply: Place,
    pub finish: Option<Finish>,
    pub seconds: f64,
    pub tokens: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tokens_estimated: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_seed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub history_dropped: bool,
    pub answered_as: Option<String>,
    pub job: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excluded: Vec<Excluded>,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub item: Asked,
    pub grade: Grade,
}

impl Asked {
    pub fn of(sheet: &Sheet, case: Case) -> Self {
        let reply = &case.entry.reply;
        Self {
            line: case.item,
            question: case.question.digest.into(),
            grader: case.grader,
            reply: case.place,
            finish: case.entry.finish,
            seconds: reply.seconds,
            tokens: reply.tokens(),
            tokens_estimated: reply.completion_tokens.is_none() && reply.chunks > 0,
            no_seed: reply.no_seed,
            history_dropped: case.entry.history_dropped,
            excluded: sheet.replies.excluded(case.question.digest).to_vec(),
            id: case.question.id,
            group: case.question.group,
            answered_as: case.entry.answered_as,
            job: case.entry.job,
        }
    }
}

/// As `Header::unused`.
pub fn unused(sheet: &Sheet, used: &HashSet<Place>) -> Vec<usize> {
    let sources = sheet.replies.sources.iter();
    let mut unused: Vec<_> = sources.map(|source| source.whole).collect();
    for place in used {
        unused[place.attempt as usize] -= 1;
    }
    unused
}

pub struct ScoresFile {
    pub header: Header,
    lines: Lines,
}

impl ScoresFile {
    pub fn new(lines: Lines) -> Result<Self> {
        Ok(Self {
            header: lines.parse(0)?,
            lines,
        })
    }

    pub fn count(&self) -> usize {
        self.lines.count() - 1
    }

    pub fn row(&self, number: usize) -> Result<Row> {
        self.lines.parse(number + 1)
    }

    /// In the order of the questions.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        (0..self.count()).map(|number| self.row(number))
    }

    /// The row of the item on this line of the questions.
    pub fn find(&self, line: usize) -> Result<Option<Row>> {
        let mut range = 0..self.count().min(line + 1);
        // Where every item has a row, the last of these is the one.
        let mut middle = range.end.saturating_sub(1);
        while !range.is_empty() {
            let row = self.row(middle)?;
            match row.item.line.cmp(&line) {
                std::cmp::Ordering::Equal => return Ok(Some(row)),
                std::cmp::Ordering::Less => range.start = middle + 1,
                std::cmp::Ordering::Greater => range.end = middle,
            }
            middle = range.start.midpoint(range.end);
        }
        Ok(None)
    }
}

/// Gives the scores of one scoring.
pub type Scores<'a> = dyn Fn(&Scoring) -> Result<ScoresFile> + Sync + 'a;

/// The rows of a scores file, before they are published.
#[derive(Default)]
pub struct Scored {
    pub bytes: Vec<u8>,
    /// One letter for each row's verdict.
    pub verdicts: String,
    pub unscored: usize,
    /// Whether the server is the cause of some of those.
    pub server_failed: bool,
    /// The first unscored item, with the reason.
    pub first_unscored: Option<(String, String)>,
    used: HashSet<Place>,
}

impl Scored {
    fn add(&mut self, sheet: &Sheet, cases: Vec<Case>, grades: Vec<Grade>) -> Result<()> {
        for (case, grade) in cases.into_iter().zip(grades) {
            self.used.insert(case.place);
            self.verdicts += &grade.verdict.name()[..1];
            if grade.verdict == crate::checks::Verdict::Unscored {
                self.unscored += 1;
                self.server_failed |= case.entry.finish.and_then(Finish::why_unscored).is_some();
                let reason = grade.reason.clone().unwrap_or_default();
                let id = case.question.id.clone();
                self.first_unscored.get_or_insert((id, reason));
            }
            let item = Asked::of(sheet, case);
            serde_json::to_writer(&mut self.bytes, &Row { item, grade })?;
            self.bytes.push(b'\n');
        }
        Ok(())
    }

    /// `rules` is the folder that publishes the sheet's grader.
    pub async fn make(
        sheet: Arc<Sheet>,
        stamp: Stamp,
        rules: &Folder,
        context: &SandboxContext,
        sandbox: &sandbox::Spec,
    ) -> Result<Self> {
        let programs = Programs {
            rules,
            context,
            sandbox,
        };
        let mut scored = Self::default();
        for page in sheet.pages() {
            let shared = sheet.clone();
            let (cases, grades) = blocking(move || {
                let cases = shared.cases(page)?;
                let grades = grade::without_programs(&shared.grader.scorer, &cases)?;
                Ok((cases, grades))
            })
            .await?;
            let grades = match grades {
                Some(grades) => grades,
                None => programs.grade(&sheet.grader.scorer, &cases).await?,
            };
            scored.add(&sheet, cases, grades)?;
        }

        let mut header = serde_json::to_vec(&Header {
            format: Format::FIRST,
            unused: unused(&sheet, &scored.used),
            stamp,
        })?;
        header.push(b'\n');
        scored.bytes.splice(..0, header);
        Ok(scored)
    }
}

impl Scoring {
    /// For each batch, the raw scoring first, and the corrections last, in their order.
    pub fn all(folder: &Folder, plan: &Plan) -> Result<Vec<Vec<Self>>> {
        let frozen = record::frozen_item_graders(folder, plan)?;
        let mut all = Vec::new();
        for batch in Batch::all(plan) {
            let mut graders = vec![(Role::Raw, &batch.dataset.grader)];
            if let Some(grader) = frozen.get(&*batch.suite) {
                graders.push((Role::Frozen, grader));
            }
            for correction in &plan.item_corrections {
                if correction.suite() == &*batch.suite {
                    graders.push((Role::Correction(correction.clone()), &correction.grader));
                }
            }
            let scorings = graders.into_iter().map(|(role, grader)| Self {
                batch: batch.clone(),
                role,
                grader: grader.clone(),
            });
            all.push(scorings.collect());
        }
        Ok(all)
    }

    pub fn node(&self) -> String {
        let Batch {
            suite, replicate, ..
        } = &self.batch;
        match &self.role {
            Role::Raw => format!("score/{suite}/{replicate}"),
            Role::Frozen => format!("frozen/{suite}/{replicate}"),
            Role::Correction(correction) => {
                format!("correct/{}/{suite}/{replicate}", correction.name)
            }
        }
    }

    pub fn file(&self) -> String {
        let Batch {
            suite, replicate, ..
        } = &self.batch;
        match &self.role {
            Role::Raw => format!("grades/{suite}/{replicate}.jsonl"),
            Role::Frozen => format!("frozen-grades/{suite}/{replicate}.jsonl"),
            Role::Correction(correction) => {
                format!("corrections/{}/{suite}/{replicate}.jsonl", correction.name)
            }
        }
    }

    /// All but the sandbox's pin.
    pub fn inputs(&self, attempts: &Attempts) -> Result<Inputs> {
        let dataset = &self.batch.dataset;
        Ok(attempts
            .inputs()?
            .with("questions", dataset.questions)
            .with("limits", Digest::of_json(&dataset.limits))
            .with("answers", self.grader.answers)
            .with("scorer", Digest::of_json(&self.grader.scorer)))
    }

    pub fn sheet(&self, folder: &Folder, attempts: &Attempts) -> Result<Sheet> {
        Sheet::open(folder, &self.batch, attempts, (folder, &self.grader))
    }

    /// Its file, as `index` records it.
    pub fn read(&self, folder: &Folder, index: &Index) -> Result<ScoresFile> {
        let file = self.file();
        let record = index.get(&self.node());
        let Some(digest) = record.and_then(|record| record.files.get(&file)) else {
            let file = folder.shown(&file);
            return Err(Error::failed(format!("{file} is not among the outputs")));
        };
        ScoresFile::new(Lines::open(folder, &file, *digest)?)
    }
}
