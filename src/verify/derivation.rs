//! Walks every edge from the plan and the evidence to the claims, and computes every figure again.

use super::walk::Walk;
use super::{Report, campaign, comparison, pages, rules};
use crate::base::{Error, Result};
use crate::engine::derive::Index;
use crate::engine::{Digest, Folder, Inputs};
use crate::plan::{Plan, record};
use crate::workloads::{self, receipts};
use rayon::prelude::*;
use std::collections::HashSet;

pub fn check(
    folder: &Folder,
    plan: &Plan,
    plan_digest: Digest,
    index: &Index,
    report: &mut Report,
) -> Result<()> {
    rules::check(folder, plan)?;

    let attempts = folder.ledger().attempts().to_vec();
    let workloads = workloads::read(folder, plan)?;
    let results = workloads
        .iter()
        .flat_map(|measurements| measurements.results());
    let results: HashSet<_> = results.map(|attempt| attempt.begun_at_line).collect();
    // The audit checks the receipts of results. An excluded attempt's receipt may be absent, or
    // damaged and on record as such.
    attempts
        .par_iter()
        .filter(|attempt| attempt.is_valid() && !results.contains(&attempt.begun_at_line))
        .try_for_each(|attempt| receipts::checked_receipt(folder, attempt).map(drop))?;

    if index.is_empty() && attempts.is_empty() && !record::commitments(&folder.ledger()).is_empty()
    {
        let note = "the folder holds a frozen plan, and no results yet";
        report.notes.push(note.to_owned());
        return Ok(());
    }

    let walk = Walk {
        folder,
        plan,
        index,
        uncompared: Default::default(),
    };
    let from_plan =
        Inputs::default().with(record::path(plan_digest, record::PLAN_FILE), plan_digest);
    let mut nodes = match &plan.design.compare {
        Some(declared) => comparison::check(&walk, declared, from_plan.clone(), report)?,
        None => campaign::check(&walk, workloads, from_plan.clone(), report)?,
    };

    let mut uncompared = walk.uncompared.into_inner();
    let unchecked = &mut report.unchecked;
    nodes.extend(pages::check(
        folder,
        plan,
        index,
        from_plan,
        &mut uncompared,
        unchecked,
    )?);
    if !uncompared.is_empty() {
        report.notes.push(format!(
            "an older mmbt rendered {}: sealed, but not made again; trust the JSON beside it",
            uncompared.join(", ")
        ));
    }

    if let Some(record) = index.values().find(|record| !nodes.contains(&record.node)) {
        let files: Vec<_> = record.files.keys().collect();
        return Err(Error::failed(format!(
            "the plan has no node that makes {files:?}"
        )));
    }
    Ok(())
}
