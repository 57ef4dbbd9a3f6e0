//! A comparison's edges: from its arms' seals to their copied scorecards, and on to every figure.

use super::Report;
use super::derivation::Walk;
use crate::base::{Error, Result};
use crate::checks::Verdict;
use crate::engine::ledger::{self, Ledger};
use crate::engine::{Digest, Folder, Inputs};
use crate::plan::compare::Declared;
use crate::results::comparison::FILE;
use crate::stages::arm::{self, Sealed};
use crate::stages::compare::{self, Copies};
use crate::stages::regrade::{self, RegradeFile, RegradeJob};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Returns the nodes that it found sound.
pub fn check(
    walk: &Walk,
    declared: &Declared,
    mut inputs: Inputs,
    report: &mut Report,
) -> Result<BTreeSet<String>> {
    let (folder, mut nodes, mut copies) = (
        walk.folder,
        BTreeSet::from([compare::NODE.to_owned()]),
        Copies::new(),
    );
    for name in declared.campaigns() {
        let (node, file) = (arm::node(name), arm::path(name, arm::RECORD_FILE));
        let (sealed, files) = Sealed::copied(folder, name, walk.record(&node, &file)?.1)?;
        let from_seal = Inputs::default().with(arm::SEAL_INPUT, sealed.seal);
        let digest = walk.output(&node, &file, arm::STAGE, from_seal, |stamp| {
            arm::render(name, files, stamp)
        })?;
        hold_against_original(folder, name, sealed.seal, report);
        inputs.insert(file, digest);
        nodes.insert(node);
        copies.insert(name.clone(), Arc::new(sealed));
    }
    for errand in regrade::jobs(&declared.terms, &compare::plans_of(&copies))? {
        let sides = copies.get(&errand.arm).zip(
            declared
                .terms
                .grader
                .as_ref()
                .and_then(|arm| copies.get(arm)),
        );
        let (arm, grading_arm) =
            sides.ok_or_else(|| Error::failed(format!("{} lacks an arm", errand.node())))?;
        inputs.insert(errand.file(), regraded(walk, &errand, arm, grading_arm)?);
        nodes.insert(errand.node());
    }
    walk.output(
        compare::NODE,
        FILE,
        compare::STAGE,
        inputs.merged(&compare::inputs_of(folder)),
        |stamp| {
            compare::render(
                &compare::compute(folder, walk.plan, &copies, stamp.clone())?,
                walk.plan,
            )
        },
    )?;
    report.arms = declared.terms.arms.clone();
    Ok(nodes)
}

fn regraded(
    walk: &Walk,
    errand: &RegradeJob,
    arm: &Sealed,
    grading_arm: &Sealed,
) -> Result<Digest> {
    let file = errand.file();
    let (record, digest) = walk.record(&errand.node(), &file)?;
    let RegradeFile { cells, stamp, .. } = walk.folder.read_json(&file, digest)?;
    walk.check_stamp(
        &file,
        record,
        &stamp,
        &regrade::STAGE.stamp(errand.inputs(arm, grading_arm)),
    )?;
    let follows = cells.iter().map(|cell| &cell.judgement).all(|judgement| {
        judgement
            .checks
            .iter()
            .map(|finding| &finding.check)
            .eq(&errand.grading.grader.checks)
            && Verdict::of_all(&judgement.checks) == judgement.verdict
    });
    let are_its_own = cells
        .iter()
        .map(|cell| &cell.attempt)
        .eq(errand.cells(arm).into_iter().map(|(_, attempt)| attempt));
    match follows && are_its_own && record.tag == Some(regrade::tag_of(&cells)) {
        true => Ok(digest),
        false => Err(Error::failed(format!(
            "the verdicts in {} do not follow from its checks and its arm's cells",
            walk.folder.shown(&file)
        ))),
    }
}

/// A copy is only as good as the campaign that has its seal, which may or may not lie beside the comparison.
fn hold_against_original(folder: &Folder, arm: &str, seal: Digest, report: &mut Report) {
    let original = folder.path.with_file_name(arm);
    match arm::last_line(&original).map(Digest::of) {
        Ok(latest) if latest == seal => {}
        Ok(_)
            if Ledger::read(&original.join(ledger::FILE))
                .is_ok_and(|ledger| ledger.has_seal(seal)) =>
        {
            report.warnings.push(format!(
                "{} compares an earlier seal of {arm}; build it again",
                folder.shown("")
            ))
        }
        Ok(_) => report.warnings.push(format!(
            "{} compares {seal}, which is no seal of the {arm} beside it",
            folder.shown("")
        )),
        Err(_) => report.notes.push(format!(
            "{arm} is not beside it; verify that campaign with --expect {seal}"
        )),
    }
}
