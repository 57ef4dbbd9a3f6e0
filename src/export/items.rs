//! What a scorecard leaves out of an item: its question, its answer, its reply and its grade.

use super::source::Campaign;
use crate::base::{Error, Result};
use crate::engine::Digest;
use crate::engine::evidence::Receipt;
use crate::engine::lines::Lines;
use crate::plan::compare::ScoreKind;
use crate::plan::dataset::{ANSWERS_FILE, Answer, QUESTIONS_FILE, id_in};
use crate::plan::record;
use crate::results::scorecard::CellScore;
use crate::workloads::items::grade::Grade;
use crate::workloads::items::scores::{Role, ScoresFile, Scoring};
use crate::workloads::items::sheet::{Case, Sheet};
use serde_json::Value as Json;
use std::collections::HashMap;

pub struct Item<'a> {
    /// Its answer is that of the grader that decides.
    pub case: Case,
    /// By that grader too.
    pub grade: Grade,
    /// Of the attempt that holds its reply.
    pub receipt: &'a Receipt,
}

impl Item<'_> {
    /// Absent where tests or a program need none.
    pub fn answer_text(&self) -> Option<String> {
        match &self.case.answer.answer {
            Json::Null => None,
            Json::String(text) => Some(text.clone()),
            value => Some(value.to_string()),
        }
    }
}

/// One grader's answers, and its scores of one batch.
struct Graded {
    answers: Lines,
    /// Each answer's line, by its item's id.
    lines: HashMap<Box<str>, usize>,
    scores: ScoresFile,
}

struct OpenBatch {
    sheet: Sheet,
    receipts: Vec<Receipt>,
    /// The raw grader, and then the corrections in their order.
    graders: Vec<Graded>,
}

/// Holds one batch open at a time, so it is fastest on cells that `batch_of` has sorted.
pub struct ItemReader<'a> {
    campaign: &'a Campaign,
    kind: ScoreKind,
    scorings: Vec<Vec<Scoring>>,
    open: Option<OpenBatch>,
}

/// Absent for a task's cell.
pub fn batch_of(cell: &CellScore) -> Option<(&str, u32)> {
    cell.item.as_ref()?;
    Some((&cell.suite, cell.replicate))
}

/// The cells that are items, batch by batch, each with its position among the scorecard's cells.
pub fn by_batch(campaign: &Campaign) -> Vec<(usize, &CellScore)> {
    let cells = campaign.card.cells.iter().enumerate();
    let mut items: Vec<_> = cells.filter(|(_, cell)| cell.item.is_some()).collect();
    items.sort_by_key(|(_, cell)| batch_of(cell));
    items
}

fn ids_in(lines: &Lines) -> Result<Vec<Box<str>>> {
    (0..lines.count())
        .map(|line| id_in(&lines.bytes(line)?))
        .collect()
}

/// All the ids among these questions, sorted.
pub fn sorted_ids(campaign: &Campaign, questions: Digest) -> Result<Vec<Box<str>>> {
    let questions = record::open_lines(&campaign.sealed.folder, questions, QUESTIONS_FILE)?;
    let mut ids = ids_in(&questions)?;
    ids.sort_unstable();
    Ok(ids)
}

fn not_found(cell: &CellScore) -> Error {
    Error::failed(format!("{} has no reply or no score", cell.id()))
}

impl OpenBatch {
    fn holds(&self, cell: &CellScore) -> bool {
        let batch = &self.sheet.batch;
        batch_of(cell) == Some((&batch.suite, batch.replicate))
    }

    fn item(&self, cell: &CellScore) -> Result<Option<Item<'_>>> {
        let id = cell.task.as_str();
        // The raw answers are in the order of the questions.
        let Some(&line) = self.graders.first().and_then(|raw| raw.lines.get(id)) else {
            return Ok(None);
        };
        let mut latest_first = self.graders.iter().rev();
        let deciding = latest_first.find_map(|graded| Some((graded, *graded.lines.get(id)?)));
        let (Some(mut case), Some((deciding, answer_line))) = (self.sheet.case(line)?, deciding)
        else {
            return Ok(None);
        };

        case.answer = deciding.answers.parse::<Answer>(answer_line)?;
        let row = deciding.scores.find(line)?;
        let receipt = self.receipts.get(case.place.attempt as usize);
        Ok(row.zip(receipt).map(|(row, receipt)| Item {
            case,
            grade: row.grade,
            receipt,
        }))
    }
}

impl<'a> ItemReader<'a> {
    /// `kind` says whether corrections count.
    pub fn new(campaign: &'a Campaign, kind: ScoreKind) -> Result<Self> {
        Ok(Self {
            campaign,
            kind,
            scorings: Scoring::all(&campaign.sealed.folder, &campaign.plan)?,
            open: None,
        })
    }

    fn open_graded(&self, scoring: &Scoring) -> Result<Graded> {
        let folder = &self.campaign.sealed.folder;
        let answers = record::open_lines(folder, scoring.grader.answers, ANSWERS_FILE)?;
        Ok(Graded {
            lines: ids_in(&answers)?.into_iter().zip(0..).collect(),
            answers,
            scores: scoring.read(folder, folder.sealed_outputs())?,
        })
    }

    fn open_batch(&self, cell: &CellScore) -> Result<OpenBatch> {
        let folder = &self.campaign.sealed.folder;
        let mut scorings: Vec<_> = self.scorings.iter().flatten().collect();
        scorings.retain(|Scoring { batch, role, .. }| {
            let counts = match role {
                Role::Raw => true,
                Role::Frozen => false,
                Role::Correction(_) => self.kind == ScoreKind::Corrected,
            };
            counts && batch_of(cell) == Some((&batch.suite, batch.replicate))
        });
        let raw = scorings.first().ok_or_else(|| not_found(cell))?;

        let attempts = raw.batch.attempts(&self.campaign.plan, &folder.ledger())?;
        let receipts = attempts.valid.iter().map(|attempt| folder.receipt(attempt));
        let graders = scorings.iter().map(|scoring| self.open_graded(scoring));
        Ok(OpenBatch {
            sheet: raw.sheet(folder, &attempts)?,
            receipts: receipts.collect::<Result<_>>()?,
            graders: graders.collect::<Result<_>>()?,
        })
    }

    pub fn read(&mut self, cell: &CellScore) -> Result<Item<'_>> {
        let batch = match self.open.take().filter(|batch| batch.holds(cell)) {
            Some(batch) => batch,
            None => self.open_batch(cell)?,
        };
        let item = self.open.insert(batch).item(cell)?;
        item.ok_or_else(|| not_found(cell))
    }
}
