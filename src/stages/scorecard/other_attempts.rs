//! The attempts that are no result: those that were excluded, and those that an edit superseded.

use crate::agent::Facts;
use crate::base::Result;
use crate::engine::Folder;
use crate::engine::ledger::Attempt;
use crate::plan::is_scored;
use crate::results::scorecard::{ExcludedAttempt, Scorecard, SupersededAttempt};
use crate::workloads::workload::{Expected, Measurements};
use std::collections::{HashMap, HashSet};

/// Every attempt at a measurement is listed, and any other observation that the author excluded.
fn is_listed(attempt: &Attempt) -> bool {
    let is_of_a_server =
        [crate::deploy::NODE, crate::deploy::prober::NODE].contains(&attempt.node.as_str());
    !is_of_a_server || attempt.invalidation.is_some()
}

pub fn add_to(
    card: &mut Scorecard,
    folder: &Folder,
    workloads: &[Box<dyn Measurements + '_>],
) -> Result<()> {
    let results = workloads
        .iter()
        .flat_map(|measurements| measurements.results());
    let result_lines: HashSet<_> = results.map(|attempt| attempt.begun_at_line).collect();
    let mut others = folder.ledger().attempts().to_vec();
    others.retain(|attempt| !result_lines.contains(&attempt.begun_at_line) && is_listed(attempt));

    let nodes: HashSet<_> = others.iter().map(|attempt| attempt.node.as_str()).collect();
    let mut by_node = HashMap::new();
    for expected in workloads
        .iter()
        .flat_map(|measurements| measurements.expected(&nodes))
    {
        by_node.insert(expected.node.clone(), expected);
    }

    for attempt in &others {
        let expected = by_node.get(&attempt.node);
        match attempt.exclusion() {
            Some(reason) => card
                .excluded
                .push(excluded(folder, attempt, reason, expected)),
            None => card.superseded.push(superseded(folder, attempt, expected)?),
        }
    }
    Ok(())
}

fn excluded(
    folder: &Folder,
    attempt: &Attempt,
    reason: &str,
    expected: Option<&Expected>,
) -> ExcludedAttempt {
    let replacement = match expected {
        Some(expected) => expected.result.map(|result| result.folder.clone()),
        None => folder
            .ledger()
            .attempts_at(&attempt.node)
            .find(|later| later.is_valid() && later.begun_at_line > attempt.begun_at_line)
            .map(|later| later.folder.clone()),
    };
    let by = if attempt.invalidation.is_some() {
        "author"
    } else {
        "infrastructure"
    };
    let known_verdict = attempt
        .invalidation
        .as_ref()
        .and_then(|invalidation| invalidation.known_verdict.clone());
    let was_graded = attempt.invalidated_after_seal && is_scored(&attempt.node);

    ExcludedAttempt {
        node: attempt.node.clone(),
        attempt: attempt.folder.clone(),
        by: by.to_owned(),
        reason: reason.to_owned(),
        grade_known: known_verdict.is_some() || was_graded,
        known_verdict,
        replacement,
    }
}

fn superseded(
    folder: &Folder,
    attempt: &Attempt,
    expected: Option<&Expected>,
) -> Result<SupersededAttempt> {
    let cause = match expected {
        None => Some("it is no longer in the plan".to_owned()),
        Some(Expected {
            stamp,
            limits: Some(limits),
            ..
        }) if stamp.key == attempt.key => attempt.facts::<Facts>()?.usage.conflict_with(limits),
        Some(expected) => expected
            .stamp
            .changes_since(&folder.receipt(attempt)?.stamp),
    };
    Ok(SupersededAttempt {
        node: attempt.node.clone(),
        attempt: attempt.folder.clone(),
        cause: cause.unwrap_or("an earlier attempt is the result".to_owned()),
    })
}
