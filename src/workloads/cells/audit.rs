//! Holds each cell's receipt and transcript against the plan.

use super::run::{self, Planned};
use crate::agent::Facts;
use crate::agent::transcript::{self, Entry};
use crate::base::{Context, Error, Result};
use crate::deploy::{self, prober};
use crate::engine::ledger::Attempt;
use crate::engine::{Digest, Folder};
use crate::plan::{Cell, Plan, Setup};
use crate::workloads::receipts::{self, AUDIT_FILE, AUDIT_NODE, checked_receipt};
use crate::workloads::workload::{AuditFindings, Identical};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};

/// A digest of all that a model said, without the ids and times that differ in any case.
type Replies = blake3::Hash;

#[derive(serde::Deserialize)]
struct Repeats {
    identical_replicates: Identical,
}

/// By `SUITE/TASK` and replicate, the first replicate of each cell that repeats one.
pub fn repeats(folder: &Folder, audit: Digest) -> Result<HashMap<String, HashMap<u32, u32>>> {
    let audited: Repeats = folder.read_json(AUDIT_FILE, audit)?;
    let mut repeats = HashMap::new();
    for (task, groups) in audited.identical_replicates {
        let mut firsts = HashMap::new();
        for group in &groups {
            for replicate in group.iter().skip(1) {
                firsts.insert(*replicate, group[0]);
            }
        }
        repeats.insert(task, firsts);
    }
    Ok(repeats)
}

fn identical(replies_by_cell: Vec<(&Cell, Replies)>) -> Identical {
    let mut groups = HashMap::<_, Vec<u32>>::new();
    for (cell, replies) in replies_by_cell {
        let group = groups.entry((cell.task_id(), replies)).or_default();
        group.push(cell.replicate);
    }

    let mut identical = Identical::new();
    for ((task, _), group) in groups {
        if group.len() > 1 {
            identical.entry(task).or_default().push(group);
        }
    }
    for groups in identical.values_mut() {
        groups.sort();
    }
    identical
}

fn check_transcript(
    folder: &Folder,
    setup: &Setup,
    planned: &Planned,
    attempt: &Attempt,
    facts: &Facts,
) -> Result<Option<Replies>> {
    let file = attempt.path_of(transcript::FILE);
    let opened = folder.open_checked(&file, attempt.digest_of(transcript::FILE)?)?;

    let mut replies = None::<blake3::Hasher>;
    let mut is_sampled = false;
    let mut is_prompted = false;
    let mut finish = None;
    let mut tokens = 0u64;
    for line in transcript::read(opened) {
        match line.context(folder.shown(&file))?.entry {
            Entry::Start { sampling, .. } => {
                is_sampled = sampling == setup.sampling.fields(planned.cell.replicate)
            }
            // The transcript masks a secret in a prompt, and the key holds the prompt anyway.
            Entry::User { content } => {
                is_prompted = Digest::of(&content) == planned.cell.task.prompt
                    || content.contains(crate::base::secrets::MASK)
            }
            Entry::Assistant(reply) => {
                tokens = tokens.saturating_add(reply.tokens());
                let calls = reply
                    .tool_calls
                    .iter()
                    .flat_map(|call| [&call.name, &call.arguments]);
                for text in [&reply.reasoning, &reply.content].into_iter().chain(calls) {
                    // No text holds this byte.
                    replies
                        .get_or_insert_default()
                        .update(text.as_bytes())
                        .update(&[0xff]);
                }
            }
            Entry::End { finish: ended, .. } => finish = ended,
            Entry::System { .. } | Entry::Tool { .. } => {}
        }
    }

    let tests = [
        (is_sampled, "the plan's sampling"),
        (is_prompted, "the task's prompt"),
        (
            finish == Some(facts.finish),
            "the finish that its receipt gives",
        ),
        (
            tokens == facts.completion_tokens,
            "the tokens that its receipt counts",
        ),
    ];
    match tests.iter().find(|(holds, _)| !holds) {
        Some((_, what)) => Err(Error::failed(format!(
            "{} does not show {what}",
            folder.shown(&file)
        ))),
        None => Ok(replies.map(|replies| replies.finalize())),
    }
}

/// `is_intact` says that every file of the evidence is known to have its digest.
fn check_result(
    folder: &Folder,
    setup: &Setup,
    planned: &Planned,
    is_intact: bool,
) -> Result<Option<Replies>> {
    let Some((attempt, facts)) = &planned.result else {
        return Ok(None);
    };

    let receipt = checked_receipt(folder, attempt)?;
    if let Some(changes) = planned.stamp().changes_since(&receipt.stamp) {
        return Err(Error::failed(format!(
            "its receipt does not match the plan: {changes}"
        )));
    }
    if receipt.circumstances["sampling"].as_object()
        != Some(&setup.sampling.fields(planned.cell.replicate))
    {
        return Err(Error::failed(
            "its receipt does not give the plan's sampling",
        ));
    }

    for (field, node) in [("deployment", deploy::NODE), ("warmup", prober::NODE)] {
        let named = receipt.circumstances[field]
            .as_str()
            .and_then(|name| folder.ledger().attempt(name).cloned());
        if !named.is_some_and(|named| named.node.starts_with(node)) {
            return Err(Error::failed(format!(
                "its receipt names no {field} that the ledger has"
            )));
        }
    }

    let workspace = attempt.path_of(run::WORKSPACE_FILE);
    let digest = attempt.digest_of(run::WORKSPACE_FILE)?;
    if !is_intact && !folder.may_lack(&workspace) {
        folder.open_checked(&workspace, digest)?;
    }
    if lacks_transcript(folder, planned) {
        Ok(None)
    } else {
        check_transcript(folder, setup, planned, attempt, facts)
    }
}

fn lacks_transcript(folder: &Folder, planned: &Planned) -> bool {
    planned
        .result
        .as_ref()
        .is_some_and(|(attempt, _)| folder.may_lack(&attempt.path_of(transcript::FILE)))
}

fn tasks_lacking_transcripts(folder: &Folder, planned: &[Planned]) -> BTreeSet<String> {
    planned
        .iter()
        .filter(|planned| lacks_transcript(folder, planned))
        .map(|planned| planned.cell.task_id())
        .collect()
}

/// Only all of a task's transcripts can tell, so without one the sealed audit's word stands.
fn with_sealed_groups(
    folder: &Folder,
    planned: &[Planned],
    mut found: Identical,
) -> Result<Identical> {
    let tasks = tasks_lacking_transcripts(folder, planned);
    let sealed = folder
        .sealed_outputs()
        .get(AUDIT_NODE)
        .and_then(|record| record.files.get(AUDIT_FILE));
    if let Some(digest) = sealed
        && !tasks.is_empty()
    {
        let audited: Repeats = folder.read_json(AUDIT_FILE, *digest)?;
        found.retain(|task, _| !tasks.contains(task));
        for (task, groups) in audited.identical_replicates {
            if tasks.contains(&task) {
                found.insert(task, groups);
            }
        }
    }
    Ok(found)
}

pub fn unchecked(folder: &Folder, planned: &[Planned]) -> Vec<String> {
    let mut unchecked = Vec::new();
    for planned in planned {
        if lacks_transcript(folder, planned) {
            unchecked.push(format!(
                "that the transcript of {} shows the plan's prompt and sampling, \
                 and its receipt's finish and tokens",
                planned.cell
            ));
        }
    }
    for task in tasks_lacking_transcripts(folder, planned) {
        unchecked.push(format!("which replicates of {task} repeat one another"));
    }
    unchecked
}

pub fn examine(
    folder: &Folder,
    plan: &Plan,
    planned: &[Planned],
    findings: &mut AuditFindings,
) -> Result<()> {
    let Some(setup) = &plan.design.setup else {
        return Ok(());
    };
    let is_intact = folder.evidence_is_known_intact();
    let checked: Vec<_> = planned
        .par_iter()
        .map(|planned| check_result(folder, setup, planned, is_intact))
        .collect();

    let mut replies = Vec::new();
    for (planned, checked) in planned.iter().zip(checked) {
        match checked {
            Ok(Some(said)) => replies.push((&planned.cell, said)),
            Ok(None) => {}
            Err(error) => findings
                .faults
                .push(receipts::fault(folder, &planned.cell, error)),
        }
    }
    if findings.faults.is_empty() {
        findings.identical_replicates = with_sealed_groups(folder, planned, identical(replies))?;
    }

    let measured = planned
        .iter()
        .filter(|planned| planned.result.is_some())
        .count();
    findings.cells += measured;
    findings.pending_cells += planned.len() - measured;
    Ok(())
}
