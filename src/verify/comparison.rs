//! A comparison's edges: from its arms' seals to their copied scorecards, and on to every figure.

use super::Report;
use super::walk::Walk;
use crate::base::{Error, Result};
use crate::checks::Verdict;
use crate::engine::ledger::{self, Ledger};
use crate::engine::{Digest, Folder, Inputs};
use crate::plan::compare::Declared;
use crate::results::comparison::FILE;
use crate::stages::arm::{self, SealedArm};
use crate::stages::compare::{self, Copies};
use crate::stages::regrade;
use crate::stages::regrade::items::{self, ItemJob, Rescored};
use crate::stages::regrade::tasks::{self, RegradeFile, TaskJob};
use crate::stats::scores::is_share;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Returns the nodes that it found sound.
pub fn check(
    walk: &Walk,
    declared: &Declared,
    mut inputs: Inputs,
    report: &mut Report,
) -> Result<BTreeSet<String>> {
    let folder = walk.folder;
    let mut nodes = BTreeSet::from([compare::NODE.to_owned()]);
    let mut copies = Copies::new();
    for name in declared.campaigns() {
        let node = arm::node(name);
        let file = arm::path(name, arm::RECORD_FILE);
        let (sealed, files) = SealedArm::copied(folder, name, walk.record(&node, &file)?.1)?;
        let from_seal = Inputs::default().with(arm::SEAL_INPUT, sealed.seal);
        let digest = walk.output(&node, &file, arm::STAGE, from_seal, |stamp| {
            arm::render(name, files, stamp)
        })?;
        compare_with_original(folder, name, sealed.seal, report);
        inputs.insert(file, digest);
        nodes.insert(node);
        copies.insert(name.clone(), Arc::new(sealed));
    }

    let jobs = regrade::jobs(&declared.terms, &compare::plans_of(&copies))?;
    let copy_of = |arm: Option<&String>| {
        let copy = arm.and_then(|arm| copies.get(arm));
        copy.ok_or_else(|| Error::failed("a regrade lacks an arm"))
    };
    let grader = declared.terms.grader.as_ref();
    for job in jobs.tasks {
        let digest = check_tasks(walk, &job, copy_of(Some(&job.arm))?, copy_of(grader)?)?;
        inputs.insert(job.file(), digest);
        nodes.insert(job.node());
    }
    for job in jobs.items {
        let digest = check_items(walk, &job, copy_of(Some(&job.arm))?, copy_of(grader)?)?;
        inputs.insert(job.file(), digest);
        nodes.insert(job.node());
    }

    let inputs = inputs.merged(&compare::inputs_of(folder));
    walk.output(compare::NODE, FILE, compare::STAGE, inputs, |stamp| {
        let computed = compare::compute(folder, walk.plan, &copies, stamp.clone())?;
        compare::render(&computed, walk.plan)
    })?;
    report.arms = declared.terms.arms.clone();
    Ok(nodes)
}

fn check_tasks(
    walk: &Walk,
    job: &TaskJob,
    arm: &SealedArm,
    grading_arm: &SealedArm,
) -> Result<Digest> {
    let file = job.file();
    let (record, digest) = walk.record(&job.node(), &file)?;
    let RegradeFile { cells, stamp, .. } = walk.folder.read_json(&file, digest)?;
    let expected = tasks::STAGE.stamp(job.inputs(arm, grading_arm));
    walk.check_stamp(&file, record, &stamp, &expected)?;

    let follows = cells.iter().map(|cell| &cell.judgement).all(|judgement| {
        judgement
            .checks
            .iter()
            .map(|finding| &finding.check)
            .eq(&job.grading.grader.checks)
            && Verdict::of_all(&judgement.checks) == judgement.verdict
    });
    let are_the_arms_cells = cells
        .iter()
        .map(|cell| &cell.attempt)
        .eq(job.attempts(arm).iter().map(|(_, attempt)| attempt));
    if !follows || !are_the_arms_cells || record.tag != Some(tasks::tag_of(&cells)) {
        return Err(Error::failed(format!(
            "the verdicts in {} do not follow from its checks and its arm's cells",
            walk.folder.shown(&file)
        )));
    }
    Ok(digest)
}

fn check_items(
    walk: &Walk,
    job: &ItemJob,
    arm: &SealedArm,
    grading_arm: &SealedArm,
) -> Result<Digest> {
    let file = job.file();
    let (record, digest) = walk.record(&job.node(), &file)?;
    let (stamp, rows) = job.read(walk.folder, digest)?;
    let expected = items::STAGE.stamp(job.inputs(arm, grading_arm));
    walk.check_stamp(&file, record, &stamp, &expected)?;

    let are_possible = rows.iter().all(|Rescored { id, grade }| {
        let has_failed = grade.verdict == Verdict::Fail && grade.score == 0.0;
        is_share(grade.score) && (has_failed || !job.is_cut(&arm.arm, id))
    });
    let ids = rows.iter().map(|row| row.id.as_str());
    let are_the_arms_items = ids.eq(job.items(&arm.arm, &grading_arm.arm));
    if !are_possible || !are_the_arms_items || record.tag != Some(items::tag_of(&rows)) {
        return Err(Error::failed(format!(
            "the verdicts in {} do not follow from its arm's items",
            walk.folder.shown(&file)
        )));
    }
    Ok(digest)
}

/// A copy is only as good as the campaign that has its seal, which may or may not lie beside the
/// comparison.
fn compare_with_original(folder: &Folder, arm: &str, seal: Digest, report: &mut Report) {
    let original = folder.path.with_file_name(arm);
    let Ok(latest) = arm::last_line(&original).map(Digest::of) else {
        let note = format!("{arm} is not beside it; verify that campaign with --expect {seal}");
        report.notes.push(note);
        return;
    };
    if latest == seal {
        return;
    }

    let shown = folder.shown("");
    let ledger = Ledger::read(&original.join(ledger::FILE));
    let warning = if ledger.is_ok_and(|ledger| ledger.has_seal(seal)) {
        format!("{shown} compares an earlier seal of {arm}; build it again")
    } else {
        format!("{shown} compares {seal}, which is no seal of the {arm} beside it")
    };
    report.warnings.push(warning);
}
