//! A campaign's edges: from its evidence through grades, audit and scorecard to steps and claims.

use super::Report;
use super::walk::Walk;
use crate::base::{Error, Result};
use crate::checks::Verdict;
use crate::engine::evidence::RECEIPT;
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Inputs, Stamp};
use crate::plan::{Plan, Step};
use crate::results::scorecard::FILE as SCORECARD;
use crate::stages::{audit, claims, scorecard, step};
use crate::workloads::cells::grade::{self, GradeFile, Grading, Role};
use crate::workloads::items::scores::{self, ScoresFile, Scoring};
use crate::workloads::speed::topology;
use crate::workloads::workload::{Graded, Measurements};
use std::collections::BTreeSet;

/// Returns the nodes that it found sound.
pub fn check(
    walk: &Walk,
    workloads: Vec<Box<dyn Measurements + '_>>,
    from_plan: Inputs,
    report: &mut Report,
) -> Result<BTreeSet<String>> {
    let Walk {
        folder,
        plan,
        index,
        ..
    } = *walk;
    let (mut grades, mut nodes) = counted_outputs(walk, &workloads)?;
    if let Some(selected) = check_selection(walk)? {
        grades.insert(topology::FILE, selected);
        nodes.insert(topology::NODE.to_owned());
    }
    let audit = check_audit(walk, &workloads, report)?;

    let counted = grades
        .merged(&scorecard::inputs_of(folder))
        .merged(&from_plan)
        .with(audit::FILE, audit);
    let card = walk.output(
        scorecard::NODE,
        SCORECARD,
        scorecard::STAGE,
        counted,
        |stamp| {
            let graded = Graded {
                grades: &|grading, attempt| checked_grade(walk, grading, attempt),
                scores: &|scoring| checked_scores(walk, scoring),
            };
            let card = scorecard::count_up(folder, plan, &workloads, stamp.clone(), &graded)?;
            drop(workloads);
            report.cells = card.cells.len();
            scorecard::render(&card, plan)
        },
    )?;
    nodes.extend([audit::NODE, scorecard::NODE].map(str::to_owned));

    for (name, planned) in &plan.steps {
        nodes.insert(check_step(walk, name, planned)?);
    }

    if !plan.claims.is_empty() || !claims::published_ids(folder)?.is_empty() {
        let inputs = from_plan.with(SCORECARD, card);
        walk.output(claims::NODE, claims::FILE, claims::STAGE, inputs, |stamp| {
            claims::check(folder, plan, index, card, stamp)
        })?;
        nodes.insert(claims::NODE.to_owned());
    }
    Ok(nodes)
}

/// The outputs that the scorecard counts, as its inputs, and their nodes.
fn counted_outputs(
    walk: &Walk,
    workloads: &[Box<dyn Measurements + '_>],
) -> Result<(Inputs, BTreeSet<String>)> {
    let mut inputs = Inputs::default();
    let mut nodes = BTreeSet::new();
    for measurements in workloads {
        for (node, file) in measurements.counted_outputs()? {
            let (_, digest) = walk.record(&node, &file)?;
            inputs.insert(file, digest);
            nodes.insert(node);
        }
    }
    Ok((inputs, nodes))
}

/// The digest of the selected topology's file, if the campaign has selected one.
fn check_selection(walk: &Walk) -> Result<Option<Digest>> {
    let design = &walk.plan.design;
    let (Some(candidates), Some(pins)) = (&design.topology, &design.pins) else {
        return Ok(None);
    };
    let Some(selection) = topology::selection(candidates, pins, &walk.folder.ledger())? else {
        return Ok(None);
    };

    let mut inputs = topology::select_inputs(candidates, Some(&selection)).merged(&pins.inputs());
    for (.., result) in topology::trials(candidates, pins, &walk.folder.ledger()) {
        if let Some(attempt) = result {
            inputs.insert(attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?);
        }
    }
    let digest = walk.output(
        topology::NODE,
        topology::FILE,
        topology::SELECT,
        inputs,
        |stamp| topology::select(Some(selection), stamp),
    )?;
    Ok(Some(digest))
}

fn check_audit(
    walk: &Walk,
    workloads: &[Box<dyn Measurements + '_>],
    report: &mut Report,
) -> Result<Digest> {
    let Walk { folder, plan, .. } = *walk;
    let mut inputs = audit::inputs_of(plan, folder)?;
    if let Some(pins) = &plan.design.pins {
        inputs = inputs.merged(&pins.inputs());
    }
    for measurements in workloads {
        for attempt in measurements.results() {
            inputs.insert(attempt.path_of(RECEIPT), attempt.digest_of(RECEIPT)?);
        }
    }

    walk.output(audit::NODE, audit::FILE, audit::STAGE, inputs, |stamp| {
        for measurements in workloads {
            report.unchecked.extend(measurements.unchecked());
        }
        audit::examine(folder, plan, workloads, stamp)
    })
}

fn pinned_sandbox(plan: &Plan) -> Option<Digest> {
    let pins = plan.design.pins.as_ref()?;
    Some(Digest::of_json(&pins.sandbox))
}

/// A step cannot be run here, so only its edges are checked. Returns its node.
fn check_step(walk: &Walk, name: &str, planned: &Step) -> Result<String> {
    let node = step::node(name);
    let file = step::path(name, step::RECORD_FILE);
    let (record, digest) = walk.record(&node, &file)?;
    let step::StepFile { outputs, stamp, .. } = walk.folder.read_json(&file, digest)?;

    let inputs = step::inputs_of(planned, walk.folder, walk.index)
        .with_some(grade::SANDBOX_INPUT, pinned_sandbox(walk.plan));
    walk.check_stamp(&file, record, &stamp, &step::STAGE.stamp(inputs))?;

    for output in &planned.outputs {
        let path = step::path(name, output);
        let stated = outputs.get(output);
        if stated.is_none() || stated != record.files.get(&path) {
            let shown = walk.folder.shown(&path);
            return Err(Error::failed(format!("{shown} is not what {file} says")));
        }
    }
    Ok(node)
}

/// The raw grade that a correction's stamp must name.
fn raw_grade_input(walk: &Walk, grading: &Grading, stamp: &Stamp) -> Result<Option<Digest>> {
    if !matches!(grading.role, Role::Correction(_)) {
        return Ok(None);
    }
    let raw = Grading {
        role: Role::Raw,
        ..grading.clone()
    };
    let file = raw.file("json");
    let digest = walk.record(&raw.node(), &file)?.1;

    // An upgrade can make the raw grade anew on a machine that cannot run the correction.
    if stamp.stage_version < grade::CORRECT.version {
        let raw_stamp: Stamp = walk.folder.read_json(&file, digest)?;
        if raw_stamp.stage_version > stamp.stage_version {
            return Ok(None);
        }
    }
    Ok(Some(digest))
}

/// A grade, once its edges are checked. The scorecard reads every one through this.
fn checked_grade(walk: &Walk, grading: &Grading, attempt: &Attempt) -> Result<GradeFile> {
    let file = grading.file("json");
    let (record, digest) = walk.record(&grading.node(), &file)?;
    let grade: GradeFile = walk.folder.read_json(&file, digest)?;

    let raw = raw_grade_input(walk, grading, &grade.stamp)?;
    let mut inputs = grading
        .inputs(attempt)?
        .with_some(grade::RAW_GRADE_INPUT, raw);
    if grading.grader.runs_programs() {
        inputs = inputs.with_some(grade::SANDBOX_INPUT, pinned_sandbox(walk.plan));
    }
    walk.check_stamp(&file, record, &grade.stamp, &grading.stage().stamp(inputs))?;

    let findings = &grade.judgement.checks;
    let verdict = grade.judgement.verdict;
    let checks = findings.iter().map(|finding| &finding.check);
    let follows = checks.eq(&grading.grader.checks) && Verdict::of_all(findings) == verdict;
    let is_tagged = record.tag.as_deref() == Some(verdict.name());
    if !follows || !is_tagged || grade.attempt != attempt.folder {
        let shown = walk.folder.shown(&file);
        return Err(Error::failed(format!(
            "the verdict in {shown} does not follow from its checks"
        )));
    }
    Ok(grade)
}

/// A data set's scores, once their edges and their rows are checked.
fn checked_scores(walk: &Walk, scoring: &Scoring) -> Result<ScoresFile> {
    let name = scoring.file();
    let (record, _) = walk.record(&scoring.node(), &name)?;
    let file = scoring.read(walk.folder, walk.index)?;

    let attempts = scoring.batch.attempts(walk.plan, &walk.folder.ledger())?;
    let mut inputs = scoring.inputs(&attempts)?;
    if scoring.grader.scorer.runs_programs() {
        inputs = inputs.with_some(grade::SANDBOX_INPUT, pinned_sandbox(walk.plan));
    }
    walk.check_stamp(
        &name,
        record,
        &file.header.stamp,
        &scores::STAGE.stamp(inputs),
    )?;
    scoring.check(walk.folder, &attempts, &file)?;
    Ok(file)
}
