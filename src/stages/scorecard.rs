//! Counts a campaign up, from its published folder alone. `verify` counts with the same code.

use super::audit;
use crate::agent::Facts;
use crate::base::text::shorten;
use crate::base::{Error, Result, blocking, memory, round};
use crate::checks::Verdict;
use crate::engine::derive::{Derive, Derived, Index};
use crate::engine::folder::pretty_json;
use crate::engine::format::Format;
use crate::engine::graph::{Kind, Stage};
use crate::engine::ledger::Attempt;
use crate::engine::{Folder, Inputs, Job, NodeId, Stamp, Values};
use crate::plan::Plan;
use crate::plan::import::Import;
use crate::plan::record::{self, PlanNote};
use crate::report::markdown;
use crate::results::scorecard::*;
use crate::workloads::cells::grade::{GradeFile, Grading, RAW_GRADE_INPUT, Role};
use crate::workloads::cells::run::{self, Planned};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub const STAGE: Stage = Stage::new("scorecard", 2, Kind::Derive);
pub const NODE: &str = "scorecard";
pub const MARKDOWN_FILE: &str = "scorecard.md";
pub const NOTES_FILE: &str = "notes.md";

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
        let rewards = crate::workloads::cells::harbor::rewards(&grading.grader, &judgement);
        if matches!(grading.role, Role::Raw) {
            score.numeric = rewards;
        } else {
            score.numeric.correct(rewards);
        }
        score.provenance.tested =
            crate::workloads::cells::harbor::tested(&grading.grader, &judgement);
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

fn add_measured(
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
        .get(audit::FILE)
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
    super::operation::count_cells(&mut card.operation, &folder.ledger(), planned);
    card.reviews = crate::workloads::cells::review::all(&folder.ledger(), planned)?;
    add_other_attempts(card, folder, plan, planned)?;
    for (name, suite) in &plan.design.suites {
        card.add_suite(
            name,
            &suite.cohorts,
            &suite.tasks.keys().collect::<Vec<_>>(),
        );
    }
    Ok(())
}

/// Every attempt at a cell or at speed that is no result, and any other observation that the author excluded.
fn add_other_attempts(
    card: &mut Scorecard,
    folder: &Folder,
    plan: &Plan,
    planned: &[Planned],
) -> Result<()> {
    let speed = audit::speed_results(plan, folder)?;
    let results: HashSet<_> = planned
        .iter()
        .filter_map(|it| Some(it.result.as_ref()?.0.begun_at_line))
        .collect();
    let attempts = folder.ledger().attempts().to_vec();
    let others: Vec<_> = attempts
        .iter()
        .filter(|attempt| !results.contains(&attempt.begun_at_line))
        .collect();
    let nodes: HashSet<_> = others.iter().map(|attempt| attempt.node.as_str()).collect();
    let cells = planned
        .iter()
        .map(|it| (it.cell.run_node(), it))
        .filter(|(node, _)| nodes.contains(node.as_str()));
    let cells = cells.map(|(node, it)| {
        (
            node,
            (
                it.stamp(),
                it.result.as_ref().map(|(result, _)| result),
                Some(&it.cell.task.limits),
            ),
        )
    });
    let by_node: HashMap<_, _> = cells
        .chain(
            speed
                .iter()
                .map(|(stamp, result)| (result.node.clone(), (stamp.clone(), Some(result), None))),
        )
        .collect();
    let is_counted = |attempt: &&Arc<Attempt>| {
        ["run/", "bench/", "trial/"]
            .iter()
            .any(|kind| attempt.node.starts_with(kind))
            || attempt.invalidation.is_some()
    };
    for attempt in others.into_iter().filter(is_counted) {
        let planned = by_node.get(&attempt.node);
        let result = planned.and_then(|(_, result, _)| Some((*result)?.folder.clone()));
        let (node, name) = (attempt.node.clone(), attempt.folder.clone());
        if let Some(reason) = attempt.exclusion() {
            let known_verdict = attempt
                .invalidation
                .as_ref()
                .and_then(|invalidation| invalidation.known_verdict.clone());
            let later = || {
                folder
                    .ledger()
                    .attempts_at(&node)
                    .find(|later| later.is_valid() && later.begun_at_line > attempt.begun_at_line)
                    .cloned()
            };
            let replacement = if planned.is_some() {
                result
            } else {
                later().map(|later| later.folder.clone())
            };
            let by = if attempt.invalidation.is_some() {
                "author"
            } else {
                "infrastructure"
            }
            .to_owned();
            card.excluded.push(ExcludedAttempt {
                node,
                attempt: name,
                by,
                reason: reason.to_owned(),
                grade_known: known_verdict.is_some()
                    || (attempt.invalidated_after_seal && attempt.node.starts_with("run/")),
                known_verdict,
                replacement,
            });
        } else if result.as_ref() != Some(&name) {
            let cause = match planned {
                None => Some("it is no longer in the plan".to_owned()),
                Some((stamp, _, Some(limits))) if stamp.key == attempt.key => {
                    attempt.facts::<Facts>()?.usage.conflict_with(limits)
                }
                Some((stamp, ..)) => stamp.changes_since(&folder.receipt(attempt)?.stamp),
            };
            card.superseded.push(SupersededAttempt {
                node,
                attempt: name,
                cause: cause.unwrap_or("an earlier attempt is the result".to_owned()),
            });
        }
    }
    Ok(())
}

fn add_imported(card: &mut Scorecard, folder: &Folder, import: &Import) -> Result<()> {
    let tables = import.read_published(folder)?;
    let mut firsts = HashMap::new();
    for ((task, replicate), cell) in tables.cells {
        let tokens = cell.completion_tokens.filter(|tokens| *tokens > 0);
        let first = tokens.map(|tokens| *firsts.entry((task.clone(), tokens)).or_insert(replicate));
        let score = CellScore {
            suite: import.suite.clone(),
            task,
            replicate,
            raw: cell.raw,
            corrected: cell.corrected,
            frozen: None,
            structural: cell.structural,
            numeric: Default::default(),
            finish: cell.finish,
            wall_s: cell.wall_s,
            completion_tokens: cell.completion_tokens,
            tokens_per_s: cell.tokens_per_s,
            same_as: first.filter(|first| *first != replicate),
            reason: None,
            energy: None,
            shipped: None,
            evidence_intact: None,
            class: None,
            defects: Vec::new(),
            provenance: Provenance::default(),
        };
        if cell.raw != cell.corrected {
            let (reason, bound_to) = cell
                .correction
                .unwrap_or(("the source gives no reason".to_owned(), Default::default()));
            card.corrected_cells.push(CorrectedCell {
                cell: score.id(),
                correction: None,
                reason,
                from: cell.raw,
                to: cell.corrected,
                bound_to,
            });
        }
        card.cells.push(score);
    }
    card.extended = (!tables.extended.is_empty()).then(|| Extended::of(tables.extended));
    card.add_suite(
        &import.suite,
        &import.cohorts,
        &import.tasks.iter().collect::<Vec<_>>(),
    );
    Ok(())
}

pub fn preregistration(folder: &Folder) -> Result<Preregistration> {
    let ledger = folder.ledger();
    let commitments = record::commitments(&ledger);
    let Some((freeze, amendments)) = commitments.split_first() else {
        return Ok(Preregistration::default());
    };
    let amendment = |entered: &crate::engine::ledger::NoteEntry| {
        let PlanNote {
            reason, changes, ..
        } = entered.data()?;
        let results_existed = record::results_before(&ledger, entered.line) > 0;
        let digest = record::printed_digest(entered).unwrap_or(entered.digest);
        Ok(Amendment {
            digest,
            reason: reason.unwrap_or_default(),
            changes,
            results_existed,
        })
    };
    // An adopted attempt may be older than its place in the ledger.
    let may_precede =
        |attempt: &Arc<Attempt>| attempt.begun_at_line < freeze.line || attempt.entered_late;
    Ok(Preregistration {
        frozen: true,
        before_first_attempt: !ledger
            .attempts()
            .iter()
            .any(|attempt| attempt.node.starts_with("run/") && may_precede(attempt)),
        digest: record::printed_digest(freeze),
        amendments: amendments.iter().map(amendment).collect::<Result<_>>()?,
    })
}

pub fn count_up(
    folder: &Folder,
    plan: &Plan,
    planned: &[Planned],
    stamp: Stamp,
    grades: &Grades,
) -> Result<Scorecard> {
    let (design, import) = (&plan.design, plan.design.import.as_ref());
    let preregistration = preregistration(folder)?;
    let setup = crate::workloads::speed::topology::layout(plan, &folder.ledger())?
        .map(|layout| layout.setup)
        .or(design.setup.clone());
    let mut card = Scorecard {
        format: Format::FIRST,
        campaign: plan.campaign.clone(),
        title: plan.title.clone(),
        question: design.question.clone(),
        evidence: if import.is_some() {
            Evidence::Imported
        } else {
            Evidence::Measured
        },
        credit: import.and_then(|import| import.credit.clone()),
        model: design
            .pins
            .as_ref()
            .map(|pins| pins.model.label())
            .or(import.and_then(|import| import.model.clone())),
        pins: design.pins.clone(),
        setup,
        preregistration,
        suites: Default::default(),
        operation: super::operation::of(plan, &folder.ledger())?,
        extended: None,
        corrections: Vec::new(),
        corrected_cells: Vec::new(),
        excluded: Vec::new(),
        superseded: Vec::new(),
        reviews: Vec::new(),
        cells: Vec::new(),
        stamp,
    };
    match import {
        Some(import) => add_imported(&mut card, folder, import)?,
        None => add_measured(&mut card, folder, plan, planned, grades)?,
    }
    Ok(card)
}

pub fn render(card: &Scorecard, plan: &Plan) -> Result<Derived> {
    let mut files = vec![
        (FILE.to_owned(), pretty_json(card)?),
        (
            MARKDOWN_FILE.to_owned(),
            markdown::scorecard(card, plan).into_bytes(),
        ),
    ];
    files.extend(
        plan.notes
            .clone()
            .map(|notes| (NOTES_FILE.to_owned(), notes.into_bytes())),
    );
    Ok(Derived {
        files,
        ..Derived::default()
    })
}

/// All but the plan, the audit and the grades, which come by edges.
pub fn inputs_of(folder: &Folder) -> Inputs {
    Inputs::default().with_some("ledger", folder.ledger().history())
}

/// The scorecard that a node resolved to.
pub fn of(folder: &Folder, values: &Values, node: NodeId) -> Result<Option<Arc<Scorecard>>> {
    let read = |value: &crate::engine::Value| {
        values
            .detail(node)
            .or_else(|_| folder.read_json(FILE, value.digest))
    };
    values.get(node).map(read).transpose()
}

pub struct Count {
    pub folder: Arc<Folder>,
    pub plan: NodeId,
}

#[async_trait::async_trait]
impl Derive for Count {
    fn main_file(&self) -> String {
        FILE.to_owned()
    }

    fn inputs(&self, _: &Values) -> Result<Inputs> {
        Ok(inputs_of(&self.folder))
    }

    async fn derive(self: Arc<Self>, job: &Job) -> Result<Derived> {
        let (plan, stamp) = (job.values.detail::<Plan>(self.plan)?, job.stamp.clone());
        blocking(move || {
            let index = self.folder.current_outputs();
            let planned = run::planned(&plan, &self.folder.ledger())?;
            let card = count_up(&self.folder, &plan, &planned, stamp, &|grading, _| {
                read_grade(&self.folder, &index, grading)
            })?;
            drop((planned, index));
            memory::give_back_freed();
            render(&card, &plan).map(|derived| Derived {
                detail: Some(Arc::new(card)),
                ..derived
            })
        })
        .await
    }
}
