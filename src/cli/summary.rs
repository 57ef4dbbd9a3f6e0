//! What a pass over the graph came to, as `build`, `plan` and `pin` report it.

use crate::base::secrets;
use crate::base::text::count;
use crate::campaign::assembly::Assembly;
use crate::engine::outcome::{Outcomes, Status};
use crate::workloads::cells::run;
use serde::Serialize;
use std::borrow::Cow;
use std::collections::HashMap;

pub const UP_TO_DATE: &str = "everything is up to date";

#[derive(Serialize)]
pub struct ListedNode<'a> {
    id: &'a str,
    reason: Cow<'a, str>,
    stage: &'a str,
    status: Status,
}

pub fn nodes_json<'a>(assembly: &'a Assembly, outcomes: &'a Outcomes) -> Vec<ListedNode<'a>> {
    outcomes
        .iter(&assembly.graph)
        .map(|(node, outcome)| ListedNode {
            id: &node.id,
            reason: secrets::redact(&outcome.reason),
            stage: node.stage.name,
            status: outcome.status,
        })
        .collect()
}

/// "3 run, 3 grade, 1 scorecard".
fn by_stage(assembly: &Assembly, outcomes: &Outcomes, status: Status) -> String {
    // A list keeps the graph's order, and is never longer than the number of stages.
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for (node, outcome) in outcomes.iter(&assembly.graph) {
        if outcome.status != status {
            continue;
        }
        match counts
            .iter_mut()
            .find(|(stage, _)| *stage == node.stage.name)
        {
            Some((_, number)) => *number += 1,
            None => counts.push((node.stage.name, 1)),
        }
    }

    let parts: Vec<_> = counts
        .iter()
        .map(|(stage, number)| format!("{number} {stage}"))
        .collect();
    parts.join(", ")
}

pub fn summary(assembly: &Assembly, outcomes: &Outcomes) -> String {
    let mut parts = Vec::new();
    for status in [
        Status::Stale,
        Status::Built,
        Status::Failed,
        Status::Skipped,
    ] {
        if outcomes.count(status) > 0 {
            let stages = by_stage(assembly, outcomes, status);
            parts.push(format!("{}: {stages}", status.name()));
        }
    }
    let pending = outcomes.count(Status::Pending);
    if pending > 0 {
        parts.push(format!("{} left for later", count(pending, "node")));
    }

    if parts.is_empty() {
        UP_TO_DATE.to_owned()
    } else {
        parts.join("; ")
    }
}

/// The stale cells that have a valid attempt from before.
#[derive(Default)]
pub struct Superseded {
    pub cells: usize,
    /// The first such cell, and why it is stale.
    pub example: String,
}

pub fn superseded(assembly: &Assembly, outcomes: &Outcomes) -> Superseded {
    let folders: HashMap<_, _> = assembly
        .campaigns
        .iter()
        .map(|campaign| (campaign.folder.name.as_str(), &campaign.folder))
        .collect();

    let mut superseded = Superseded::default();
    for (node, outcome) in outcomes.iter(&assembly.graph) {
        if node.stage.name != run::STAGE.name || outcome.status != Status::Stale {
            continue;
        }
        let (campaign, cell) = node.id.split_once(':').unwrap_or_default();
        let Some(folder) = folders.get(campaign) else {
            continue;
        };

        let ledger = folder.ledger();
        let last_attempt = ledger.attempts_at(cell).next_back();
        if last_attempt.is_some_and(|attempt| attempt.is_valid()) {
            if superseded.cells == 0 {
                superseded.example = format!("{}: {}", node.id, outcome.reason);
            }
            superseded.cells += 1;
        }
    }

    for (id, ask) in assembly
        .campaigns
        .iter()
        .flat_map(|campaign| &campaign.asks)
    {
        let Some(outcome) = outcomes
            .get(*id)
            .filter(|outcome| outcome.status == Status::Stale)
        else {
            continue;
        };
        // Replies that cannot be read are reported by the node itself.
        let items = ask.superseding(&outcomes.values).unwrap_or_default();
        if superseded.cells == 0 {
            superseded.example = format!("{}: {}", assembly.graph.node(*id).id, outcome.reason);
        }
        superseded.cells += items;
    }
    superseded
}
