//! Each cell's row of the scorecard, and the cohorts that they add up to.

use super::grade::{GradeFile, Grades, Grading, RAW_GRADE_INPUT, Role};
use super::run::Planned;
use super::{audit, kinds, review};
use crate::agent::Facts;
use crate::base::text::shorten;
use crate::base::{Error, Result, round};
use crate::checks::Verdict;
use crate::deploy::running;
use crate::engine::Folder;
use crate::engine::ledger::{Attempt, Ledger};
use crate::plan::{Plan, record};
use crate::results::operation::Operation;
use crate::results::scorecard::*;
use crate::workloads::receipts::AUDIT_FILE;
use rayon::prelude::*;
use std::sync::Arc;

/// A cell's row, and each change that a correction made to it.
fn score_cell(
    gradings: &[Grading],
    attempt: &Attempt,
    facts: &Facts,
    grades: &Grades,
) -> Result<(CellScore, Vec<CorrectedCell>)> {
    let cell = &gradings[0].cell;
    let mut score = CellScore {
        suite: cell.suite.to_string(),
        task: cell.task_name.to_string(),
        replicate: cell.replicate,
        raw: Verdict::Unscored,
        corrected: Verdict::Unscored,
        frozen: None,
        structural: false,
        numeric: Default::default(),
        finish: Some(facts.finish.name().to_owned()),
        wall_s: Some(facts.wall_s),
        completion_tokens: Some(facts.completion_tokens),
        tokens_per_s: Some(round(
            facts.completion_tokens as f64 / facts.model_s.max(0.001),
            2,
        )),
        same_as: None,
        reason: None,
        energy: facts.energy.clone(),
        shipped: None,
        evidence_intact: Some(facts.not_archived == 0),
        class: None,
        defects: Vec::new(),
        provenance: Provenance {
            attempt: Some(attempt.folder.clone()),
            adopted: attempt.ending.as_ref().is_some_and(|ending| ending.adopted),
            other_limits: facts.usage.limits != cell.task.limits,
            history_dropped: facts.history_dropped,
            tokens_estimated: facts.tokens_estimated,
            answered_as: facts.answered_as.clone(),
            tested: None,
        },
    };
    let mut changes = Vec::new();
    for grading in gradings {
        let GradeFile {
            judgement, stamp, ..
        } = grades(grading, attempt)?;
        match &grading.role {
            Role::Frozen => {
                score.frozen = Some(judgement.verdict);
                continue;
            }
            Role::Raw => score.raw = judgement.verdict,
            Role::Correction(correction) if judgement.verdict != score.corrected => {
                let inputs = [RAW_GRADE_INPUT, "raw grader", "workspace", "correction"]
                    .map(|name| (name.to_owned(), stamp.inputs.get(name)));
                let files = judgement
                    .files
                    .iter()
                    .map(|(name, digest)| (format!("file {name}"), *digest));
                let bound_to = inputs.into_iter().chain(files).map(|(name, digest)| {
                    (
                        name,
                        digest.map_or("absent".to_owned(), |it| it.to_string()),
                    )
                });
                changes.push(CorrectedCell {
                    cell: cell.to_string(),
                    correction: Some(correction.name.clone()),
                    reason: correction.reason.clone(),
                    from: score.corrected,
                    to: judgement.verdict,
                    bound_to: bound_to.collect(),
                });
            }
            Role::Correction(_) => {}
        }
        let rewards = kinds::of(&cell.task).numeric(&grading.grader, &judgement);
        if matches!(grading.role, Role::Raw) {
            score.numeric = rewards;
        } else {
            score.numeric.correct(rewards);
        }
        score.provenance.tested = kinds::of(&cell.task).tested(&grading.grader, &judgement);
        // A correction that names no artifact leaves it to the grader before it.
        score.shipped = judgement.is_shipped().or(score.shipped);
        (score.corrected, score.class) = (judgement.verdict, judgement.class_given(score.shipped));
        // A short task's one reason says it all, and its grade has the rest.
        let is_audited = judgement
            .checks
            .iter()
            .any(|finding| finding.check.shipped || !finding.defects.is_empty());
        score.defects = if is_audited {
            judgement.defects()
        } else {
            Vec::new()
        };
        score.reason = judgement
            .reasons()
            .next()
            .map(|reason| shorten(reason, 300));
    }
    Ok((score, changes))
}

pub fn add_to(
    card: &mut Scorecard,
    folder: &Folder,
    plan: &Plan,
    planned: &[Planned],
    grades: &Grades,
) -> Result<()> {
    let frozen = record::frozen_graders(folder, plan)?;
    let results: Vec<_> = planned
        .iter()
        .filter_map(|planned| Some((&planned.cell, planned.result.as_ref()?)))
        .collect();
    let score = |(cell, (attempt, facts)): &(&crate::plan::Cell, &(Arc<Attempt>, Facts))| {
        score_cell(
            &Grading::all_of(cell, plan, &frozen),
            attempt,
            facts,
            grades,
        )
    };
    card.cells.reserve_exact(results.len());
    let audit = card
        .stamp
        .inputs
        .get(AUDIT_FILE)
        .ok_or_else(|| Error::failed("there is no audit"))?;
    let repeats = audit::repeats(folder, audit)?;
    // In batches, so that the rows are not held twice.
    for scored in results
        .chunks(1024)
        .flat_map(|batch| batch.par_iter().map(score).collect::<Vec<_>>())
    {
        let (mut cell, changes) = scored?;
        let of_task = repeats.get(&format!("{}/{}", cell.suite, cell.task));
        cell.same_as = of_task.and_then(|firsts| firsts.get(&cell.replicate).copied());
        card.cells.push(cell);
        card.corrected_cells.extend(changes);
    }
    for correction in &plan.corrections {
        let cells = card
            .cells
            .iter()
            .filter(|cell| correction.task.split_once('/') == Some((&cell.suite, &cell.task)))
            .count();
        let changed = card
            .corrected_cells
            .iter()
            .filter(|cell| cell.correction.as_ref() == Some(&correction.name))
            .count();
        card.corrections.push(CorrectionScore {
            name: correction.name.clone(),
            task: correction.task.clone(),
            reason: correction.reason.clone(),
            cells,
            changed,
        });
    }
    count_cells(&mut card.operation, &folder.ledger(), planned);
    card.reviews = review::all(&folder.ledger(), planned)?;
    for (name, suite) in &plan.design.suites {
        card.add_suite(
            name,
            &suite.cohorts,
            &suite.tasks.keys().collect::<Vec<_>>(),
        );
    }
    Ok(())
}

/// Gives each result to the last deployment or job of its own before it. An adopted attempt's place in the ledger says nothing.
pub fn count_cells(operation: &mut Operation, ledger: &Ledger, planned: &[Planned]) {
    let lines: Vec<_> = ledger
        .notes()
        .iter()
        .filter(|entered| entered.note.kind == running::NOTE)
        .map(|entered| entered.line)
        .collect();
    for (attempt, facts) in planned
        .iter()
        .filter_map(|planned| planned.result.as_ref())
        .filter(|(it, _)| !it.entered_late)
    {
        let earlier = operation
            .deployments
            .iter_mut()
            .take(lines.partition_point(|line| *line < attempt.begun_at_line));
        let own = earlier
            .rev()
            .find(|it| it.job.as_ref().map(|job| &job.id) == facts.job.as_ref());
        own.into_iter().for_each(|it| it.cells += 1);
    }
}
