//! Each cell's row of the scorecard, and the cohorts that they add up to.

use super::grade::{GradeFile, Graders, Grades, Grading, RAW_GRADE_INPUT, Role};
use super::run::Planned;
use super::scales::Scales;
use super::{audit, doubts, kinds, review};
use crate::agent::Facts;
use crate::base::text::shorten;
use crate::base::{Error, Result, round};
use crate::checks::{Judgement, Scale, Verdict};
use crate::deploy::running;
use crate::engine::ledger::{Attempt, Ledger};
use crate::engine::{Folder, Stamp};
use crate::plan::{Cell, Plan};
use crate::results::operation::Operation;
use crate::results::scorecard::*;
use crate::workloads::receipts::AUDIT_FILE;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};

fn ungraded_row(cell: &Cell, attempt: &Attempt, facts: &Facts) -> CellScore {
    CellScore {
        finish: Some(facts.finish.name().to_owned()),
        wall_s: Some(facts.wall_s),
        completion_tokens: Some(facts.completion_tokens),
        tokens_per_s: Some(round(
            facts.completion_tokens as f64 / facts.model_s.max(0.001),
            2,
        )),
        energy: facts.energy.clone(),
        evidence_intact: Some(facts.not_archived == 0),
        provenance: Provenance {
            attempt: Some(attempt.folder.clone()),
            adopted: attempt.ending.as_ref().is_some_and(|ending| ending.adopted),
            other_limits: facts.usage.limits != cell.task.limits,
            history_dropped: facts.history_dropped,
            tokens_estimated: facts.tokens_estimated,
            no_seed: facts.no_seed,
            setting_dropped: false,
            answered_as: facts.answered_as.clone(),
            tested: None,
        },
        ..CellScore::new(
            &cell.suite,
            cell.task_name.to_string(),
            cell.replicate,
            Verdict::Unscored,
        )
    }
}

/// The digests of all that a correction's verdict rests on.
fn bound_to(stamp: &Stamp, judgement: &Judgement) -> BTreeMap<String, String> {
    let inputs = [RAW_GRADE_INPUT, "raw grader", "workspace", "correction"]
        .map(|name| (name.to_owned(), stamp.inputs.get(name)));
    let files = judgement
        .files
        .iter()
        .map(|(name, digest)| (format!("file {name}"), *digest));

    let mut digests = BTreeMap::new();
    for (name, digest) in inputs.into_iter().chain(files) {
        let shown = digest.map_or("absent".to_owned(), |digest| digest.to_string());
        digests.insert(name, shown);
    }
    digests
}

struct Row {
    score: CellScore,
    /// Each change that a correction made to its verdict.
    changes: Vec<CorrectedCell>,
    /// Of its raw grader and its corrections together.
    scale: Scale,
}

fn score_cell(
    gradings: &[Grading],
    attempt: &Attempt,
    facts: &Facts,
    grades: &Grades,
) -> Result<Row> {
    let cell = &gradings[0].cell;
    let mut score = ungraded_row(cell, attempt, facts);
    let mut changes = Vec::new();
    let mut scale = Scale::Unprinted;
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
                changes.push(CorrectedCell {
                    cell: cell.to_string(),
                    correction: Some(correction.name.clone()),
                    reason: correction.reason.clone(),
                    from: score.corrected,
                    to: judgement.verdict,
                    bound_to: bound_to(&stamp, &judgement),
                });
            }
            Role::Correction(_) => {}
        }
        apply_grade(&mut score, grading, &judgement);
        let printed = judgement.scale();
        if printed.outranks(&scale) {
            scale = printed;
        }
    }
    Ok(Row {
        score,
        changes,
        scale,
    })
}

/// Makes a raw grade or a correction the row's last word so far.
fn apply_grade(score: &mut CellScore, grading: &Grading, judgement: &Judgement) {
    let kind = kinds::of(&grading.cell.task);
    let rewards = kind.numeric(&grading.grader, judgement);
    if matches!(grading.role, Role::Raw) {
        score.numeric = rewards;
    } else {
        score.numeric.correct(rewards);
    }
    score.provenance.tested = kind.tested(&grading.grader, judgement);

    // A correction that names no artifact leaves it to the grader before it.
    score.shipped = judgement.is_shipped().or(score.shipped);
    score.corrected = judgement.verdict;
    score.class = judgement.class_given(score.shipped);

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

pub fn add_to(
    card: &mut Scorecard,
    folder: &Folder,
    plan: &Plan,
    planned: &[Planned],
    grades: &Grades,
) -> Result<()> {
    let graders = Graders::of(folder, plan)?;
    let results: Vec<_> = planned
        .iter()
        .filter_map(|planned| Some((&planned.cell, planned.result.as_ref()?)))
        .collect();
    card.cells.reserve_exact(results.len());
    let audit = card
        .stamp
        .inputs
        .get(AUDIT_FILE)
        .ok_or_else(|| Error::failed("there is no audit"))?;
    let repeats = audit::repeats(folder, audit)?;

    let had_dropped_setting = doubts::had_dropped_setting(plan);
    let mut scales = Scales::default();
    // In batches, so that the rows are not held twice.
    for batch in results.chunks(1024) {
        let rows: Vec<Result<_>> = batch
            .par_iter()
            .map(|(cell, (attempt, facts))| {
                let mut row = score_cell(&graders.gradings(cell), attempt, facts, grades)?;
                row.score.provenance.setting_dropped = had_dropped_setting && facts.revision == 0;
                Ok(row)
            })
            .collect();
        for row in rows {
            let row = row?;
            let mut cell = row.score;
            scales.note(&cell, row.scale);
            let of_task = repeats.get(&format!("{}/{}", cell.suite, cell.task));
            cell.same_as = of_task.and_then(|firsts| firsts.get(&cell.replicate).copied());
            card.cells.push(cell);
            card.corrected_cells.extend(row.changes);
        }
    }
    scales.settle(&mut card.cells);

    add_corrections(card, plan);
    count_cells(&mut card.operation, &folder.ledger(), planned);
    card.reviews = review::all(&folder.ledger(), planned)?;
    for (name, suite) in &plan.design.suites {
        card.add_suite(
            name,
            &suite.cohorts,
            &suite.tasks.keys().collect::<Vec<_>>(),
        );
    }
    scales.add_unused(card);
    Ok(())
}

/// Counts the cells that each correction judged, and those whose verdict it changed.
fn add_corrections(card: &mut Scorecard, plan: &Plan) {
    if plan.corrections.is_empty() {
        return;
    }

    let mut cells_by_task = HashMap::<(&str, &str), usize>::new();
    for cell in &card.cells {
        *cells_by_task.entry((&cell.suite, &cell.task)).or_default() += 1;
    }
    let mut changes_by_correction = HashMap::<&str, usize>::new();
    for cell in &card.corrected_cells {
        if let Some(name) = &cell.correction {
            *changes_by_correction.entry(name).or_default() += 1;
        }
    }

    for correction in &plan.corrections {
        let task = correction.task.split_once('/');
        let cells = task.and_then(|task| cells_by_task.get(&task));
        let changed = changes_by_correction.get(correction.name.as_str());
        card.corrections.push(CorrectionScore {
            name: correction.name.clone(),
            task: correction.task.clone(),
            reason: correction.reason.clone(),
            cells: cells.copied().unwrap_or_default(),
            changed: changed.copied().unwrap_or_default(),
        });
    }
}

/// Counts each result for the last deployment before it that had the same job, or likewise none.
pub fn count_cells(operation: &mut Operation, ledger: &Ledger, planned: &[Planned]) {
    let deployment_lines: Vec<_> = ledger
        .notes()
        .iter()
        .filter(|entry| entry.note.kind == running::NOTE)
        .map(|entry| entry.line)
        .collect();
    for planned in planned {
        let Some((attempt, facts)) = &planned.result else {
            continue;
        };
        // An adopted attempt's place in the ledger says nothing.
        if attempt.entered_late {
            continue;
        }

        let earlier_count = deployment_lines.partition_point(|line| *line < attempt.begun_at_line);
        let mut earlier = operation.deployments.iter_mut().take(earlier_count);
        let served_by = earlier
            .rfind(|deployment| deployment.job.as_ref().map(|job| &job.id) == facts.job.as_ref());
        if let Some(deployment) = served_by {
            deployment.cells += 1;
        }
    }
}
