//! Each item's row of the scorecard.

use super::batch::Attempts;
use super::grade::Grade;
use super::log::Facts;
use super::scores::{Asked, Role, Row, Scores, Scoring};
use crate::base::text::count;
use crate::base::{Error, Result, round};
use crate::engine::ledger::Attempt;
use crate::plan::dataset::ItemCorrection;
use crate::results::rewards::Numeric;
use crate::results::scorecard::*;
use std::collections::HashMap;
use std::sync::Arc;

fn numeric(grade: &Grade) -> Numeric {
    Numeric {
        score: Some(grade.score),
        ..Numeric::default()
    }
}

/// One batch, while it is added to a scorecard.
struct Counting<'a> {
    card: &'a mut Scorecard,
    raw: &'a Scoring,
    attempts: &'a Attempts,
    facts: Vec<Facts>,
    /// Where each item is among the scorecard's cells, by its line among the questions.
    positions: HashMap<usize, usize>,
}

impl<'a> Counting<'a> {
    fn attempt(&self, number: u32) -> Result<&'a Arc<Attempt>> {
        let attempt = self.attempts.valid.get(number as usize);
        attempt.ok_or_else(|| Error::failed(format!("{} names no attempt", self.raw.file())))
    }

    fn add_exclusions(&mut self, item: &Asked) -> Result<()> {
        for excluded in &item.excluded {
            let by = if excluded.by_author {
                "author"
            } else {
                "infrastructure"
            };
            self.card.excluded.push(ExcludedAttempt {
                node: format!("{}/{}", self.raw.batch.node(), item.id),
                attempt: self.attempt(excluded.attempt)?.folder.clone(),
                by: by.to_owned(),
                reason: excluded.reason.clone(),
                grade_known: excluded.known_verdict.is_some(),
                known_verdict: excluded.known_verdict.clone(),
                replacement: Some(self.attempt(item.reply.attempt)?.folder.clone()),
            });
        }
        Ok(())
    }

    fn add_raw(&mut self, Row { item, grade }: Row) -> Result<()> {
        self.add_exclusions(&item)?;
        let attempt = self.attempt(item.reply.attempt)?;
        let facts = &self.facts[item.reply.attempt as usize];
        let mut deployments = self.card.operation.deployments.iter_mut();
        let served_by = deployments.find(|deployment| {
            let job = deployment.job.as_ref().map(|job| &job.id);
            deployment.attempt == facts.deployment && job == item.job.as_ref()
        });
        if let Some(deployment) = served_by {
            deployment.cells += 1;
        }

        let first_excluded = self.attempts.first_excluded_line;
        let follows_exclusion = first_excluded.is_some_and(|line| line < attempt.begun_at_line);
        let batch = &self.raw.batch;
        self.positions.insert(item.line, self.card.cells.len());
        self.card.cells.push(CellScore {
            numeric: numeric(&grade),
            finish: item.finish.map(|finish| finish.name().to_owned()),
            wall_s: Some(item.seconds),
            completion_tokens: Some(item.tokens),
            tokens_per_s: Some(round(item.tokens as f64 / item.seconds.max(0.001), 2)),
            reason: grade.reason,
            item: Some(Box::new(ItemScore {
                group: item.group,
                question: item.question,
                grader: item.grader,
                corrected_grader: None,
                no_answer: grade.no_answer,
                asked_again: follows_exclusion || !item.excluded.is_empty(),
            })),
            provenance: Provenance {
                attempt: Some(attempt.folder.clone()),
                other_limits: facts.limits != batch.dataset.limits,
                tokens_estimated: item.tokens_estimated,
                no_seed: item.no_seed,
                history_dropped: item.history_dropped,
                answered_as: item.answered_as.map(Into::into),
                ..Provenance::default()
            },
            ..CellScore::new(&batch.suite, item.id, batch.replicate, grade.verdict)
        });
        Ok(())
    }

    fn cell(&mut self, item: &Asked) -> Result<&mut CellScore> {
        match self.positions.get(&item.line) {
            Some(position) => Ok(&mut self.card.cells[*position]),
            None => Err(Error::failed(format!("{} has no raw score", item.id))),
        }
    }

    fn correct(&mut self, correction: &ItemCorrection, Row { item, grade }: Row) -> Result<()> {
        let cell = self.cell(&item)?;
        let from = cell.corrected;
        cell.corrected = grade.verdict;
        cell.numeric.correct(numeric(&grade));
        cell.reason = grade.reason;
        if let Some(known) = &mut cell.item {
            known.corrected_grader = Some(item.grader);
            known.no_answer = grade.no_answer;
        }

        let is_changed = from != grade.verdict;
        let mut scores = self.card.corrections.iter_mut();
        if let Some(score) = scores.find(|score| score.name == correction.name) {
            score.cells += 1;
            score.changed += usize::from(is_changed);
        }
        if is_changed {
            let replies = self.attempt(item.reply.attempt)?;
            let bound_to = [
                ("replies", replies.digest_of(super::log::REPLIES_FILE)?),
                ("raw answers", self.raw.grader.answers),
                ("correction", correction.grader.answers),
            ];
            self.card.corrected_cells.push(CorrectedCell {
                cell: self.raw.batch.cell_id(&item.id),
                correction: Some(correction.name.clone()),
                reason: correction.reason.clone(),
                from,
                to: grade.verdict,
                bound_to: bound_to
                    .map(|(name, digest)| (name.to_owned(), digest.to_string()))
                    .into(),
            });
        }
        Ok(())
    }

    /// What the valid attempts lost, and what they hold that is no result any more.
    fn add_losses(&mut self, unused: &[usize]) {
        let attempts = self.attempts.valid.iter().zip(&self.facts);
        for ((attempt, facts), unused) in attempts.zip(unused) {
            if facts.killed {
                self.card.excluded.push(ExcludedAttempt {
                    node: attempt.node.clone(),
                    attempt: attempt.folder.clone(),
                    by: "infrastructure".to_owned(),
                    reason: "mmbt was killed; the replies in flight were lost, and the others \
                        count"
                        .to_owned(),
                    grade_known: false,
                    known_verdict: None,
                    replacement: None,
                });
            }
            if *unused > 0 {
                self.card.superseded.push(SupersededAttempt {
                    node: attempt.node.clone(),
                    attempt: attempt.folder.clone(),
                    cause: format!(
                        "it answered {} that the plan no longer has, or that other limits ended",
                        count(*unused, "question")
                    ),
                });
            }
        }
    }
}

/// `scorings` are those of one batch, the raw one first.
pub fn add_batch(
    card: &mut Scorecard,
    scorings: &[Scoring],
    attempts: &Attempts,
    scores: &Scores,
) -> Result<()> {
    let facts = attempts.valid.iter().map(|attempt| attempt.facts());
    let mut counting = Counting {
        card,
        raw: &scorings[0],
        attempts,
        facts: facts.collect::<Result<_>>()?,
        positions: HashMap::new(),
    };
    for scoring in scorings {
        let file = scores(scoring)?;
        if matches!(scoring.role, Role::Raw) {
            counting.card.cells.reserve_exact(file.count());
            counting.add_losses(&file.header.unused);
        }
        for row in file.rows() {
            let row = row?;
            match &scoring.role {
                Role::Raw => counting.add_raw(row)?,
                Role::Frozen => counting.cell(&row.item)?.frozen = Some(row.grade.verdict),
                Role::Correction(correction) => counting.correct(correction, row)?,
            }
        }
    }
    Ok(())
}
