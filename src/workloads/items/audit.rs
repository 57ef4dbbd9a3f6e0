//! Holds a batch's receipts and replies against the plan, and its scores against the replies.

use super::batch::{Attempts, Batch};
use super::grade::{self, Grade};
use super::log::{Facts, REPLIES_FILE};
use super::replies::Replies;
use super::scores::{self, Asked, ScoresFile, Scoring};
use crate::base::{Error, Result};
use crate::deploy;
use crate::engine::Folder;
use crate::engine::ledger::Attempt;
use crate::plan::dataset::{QUESTIONS_FILE, Question};
use crate::plan::{Setup, record};
use crate::workloads::receipts::checked_receipt;
use std::collections::HashSet;

/// Whether `verify --partial` must do without some of its replies.
pub fn lacks_replies(folder: &Folder, attempts: &Attempts) -> bool {
    let mut valid = attempts.valid.iter();
    valid.any(|attempt| folder.may_lack(&attempt.path_of(REPLIES_FILE)))
}

pub fn check_attempt(
    folder: &Folder,
    setup: &Setup,
    batch: &Batch,
    attempt: &Attempt,
) -> Result<()> {
    let receipt = checked_receipt(folder, attempt)?;
    let sampling = setup.sampling.fields(batch.replicate);
    if receipt.circumstances["sampling"].as_object() != Some(&sampling) {
        return Err(Error::failed(
            "its receipt does not give the plan's sampling",
        ));
    }

    let facts: Facts = attempt.facts()?;
    let ledger = folder.ledger();
    let deployment = ledger.attempt(&facts.deployment);
    if deployment.is_none_or(|named| named.node != deploy::NODE) {
        return Err(Error::failed(
            "its receipt names no deployment that the ledger has",
        ));
    }
    Ok(())
}

/// How many items have a reply. Each question must be the one that its digest names.
pub fn count_answered(folder: &Folder, batch: &Batch, attempts: &Attempts) -> Result<usize> {
    let dataset = &batch.dataset;
    let replies = Replies::read(folder, batch, attempts)?;
    let questions = record::open_lines(folder, dataset.questions, QUESTIONS_FILE)?;
    if questions.count() != dataset.items {
        return Err(Error::failed("the plan miscounts its questions"));
    }

    let mut ids = HashSet::new();
    let mut answered = 0;
    for line in 0..questions.count() {
        let question: Question = questions.parse(line)?;
        let is_sound = question.digest == Question::digest_of(&question.messages, &question.tools);
        if !is_sound || !ids.insert(question.id) {
            let number = line + 1;
            return Err(Error::failed(format!(
                "question {number} repeats an id, or is not the one that its digest names"
            )));
        }
        answered += usize::from(replies.place_of(question.digest).is_some());
    }
    Ok(answered)
}

fn is_possible(grade: &Grade, by_ending: Option<Grade>) -> bool {
    (0.0..=1.0).contains(&grade.score)
        && by_ending.is_none_or(|by_ending| by_ending.verdict == grade.verdict)
}

impl Scoring {
    /// Fails unless the file has a row for each reply, and each says what its reply does. Verdicts
    /// are made again, unless that takes a program or an earlier mmbt's scorers gave them.
    pub fn check(&self, folder: &Folder, attempts: &Attempts, file: &ScoresFile) -> Result<()> {
        if lacks_replies(folder, attempts) {
            return Ok(());
        }
        let shown = folder.shown(&self.file());
        let differs =
            |what: &str| Error::failed(format!("{shown}: {what} does not follow from the replies"));
        let is_current = file.header.stamp.stage_version == scores::STAGE.version;
        let sheet = self.sheet(folder, attempts)?;

        let mut rows = file.rows();
        let mut used = HashSet::new();
        for page in sheet.pages() {
            let cases = sheet.cases(page)?;
            let mut grades = Vec::new();
            if is_current {
                grades = grade::without_programs(&self.grader.scorer, &cases)?.unwrap_or_default();
            }
            for (index, case) in cases.into_iter().enumerate() {
                used.insert(case.place);
                let by_ending = Grade::by_ending(&case);
                let item = Asked::of(&sheet, case);
                let holds = rows.next().transpose()?.is_some_and(|row| {
                    row.item == item
                        && is_possible(&row.grade, by_ending)
                        && grades.get(index).is_none_or(|grade| *grade == row.grade)
                });
                if !holds {
                    return Err(differs(&format!("the row of {}", item.id)));
                }
            }
        }

        if rows.next().is_some() || file.header.unused != scores::unused(&sheet, &used) {
            return Err(differs("the number of its rows"));
        }
        Ok(())
    }
}
