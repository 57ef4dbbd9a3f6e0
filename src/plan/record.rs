//! Plans on the record: their published files, and the freeze and amendments that fix them.

use super::dataset::ItemGrader;
use super::nodes::is_scored;
use super::{Grader, Plan};
use crate::base::{Context, Error, Result};
use crate::engine::ledger::{Event, Ledger, Line, Note, NoteEntry};
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder, archive};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use super::rule_paths::{OTHER_FILE, PLAN_FILE, PROMPT_FILE, TREE_FILE, path};

/// The kinds of note in a ledger that concern plans.
pub const PLAN: &str = "plan";
pub const FREEZE: &str = "freeze";
pub const AMEND: &str = "amend";
/// Another clone's freeze of a plan that this ledger had fixed already.
pub const SAME_FREEZE: &str = "same_freeze";

#[derive(Serialize, Deserialize)]
pub struct PlanNote {
    pub plan: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// From the design that was in force before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
    /// Of a comparison, whose own ledger cannot tell.
    #[serde(default, skip_serializing_if = "crate::base::is_default")]
    pub arms_had_results: bool,
    /// The line of another clone's ledger that this was adopted from. Its digest is the one that
    /// was published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_entered_as: Option<String>,
}

impl PlanNote {
    pub fn of(plan: Digest) -> Self {
        Self {
            plan,
            reason: None,
            changes: Vec::new(),
            arms_had_results: false,
            first_entered_as: None,
        }
    }

    pub fn as_note(&self, kind: &str) -> Result<Note> {
        Ok(Note {
            routine: kind == PLAN,
            ..Note::new(kind, self)?
        })
    }
}

/// The freeze and then the amendments.
pub fn commitments(ledger: &Ledger) -> Vec<NoteEntry> {
    ledger
        .notes()
        .iter()
        .filter(|entry| [FREEZE, AMEND].contains(&entry.note.kind.as_str()))
        .cloned()
        .collect()
}

/// The digest that `freeze` or `amend` printed, in whichever clone that was. Absent for any other
/// note.
pub fn printed_digest(entry: &NoteEntry) -> Option<Digest> {
    if ![FREEZE, AMEND, SAME_FREEZE].contains(&entry.note.kind.as_str()) {
        return None;
    }
    let note: PlanNote = entry.data().ok()?;
    let Some(text) = note.first_entered_as else {
        return Some(entry.digest);
    };

    let Event::Note(first) = serde_json::from_str::<Line>(&text).ok()?.event else {
        return None;
    };
    let first: PlanNote = serde_json::from_str(first.data.get()).ok()?;
    if first.plan == note.plan {
        Some(Digest::of(text))
    } else {
        None
    }
}

/// The plan that the folder was last built from.
pub fn latest(ledger: &Ledger) -> Result<Option<Digest>> {
    let entry = ledger
        .notes()
        .iter()
        .rev()
        .find(|entry| entry.note.kind == PLAN);
    entry
        .map(|entry| Ok(entry.data::<PlanNote>()?.plan))
        .transpose()
}

pub fn read_plan(folder: &Folder, digest: Digest) -> Result<Plan> {
    let plan: Plan = folder.read_json(&path(digest, PLAN_FILE), digest)?;
    match plan.validation_error() {
        Some(error) => Err(Error::failed(format!(
            "{}: {error}",
            folder.shown(&path(digest, PLAN_FILE))
        ))),
        None => Ok(plan),
    }
}

pub fn plan_of(folder: &Folder, commitment: &NoteEntry) -> Result<Plan> {
    read_plan(folder, commitment.data::<PlanNote>()?.plan)
}

/// How `plan` departs from the freeze or its last amendment. Empty if there is no freeze.
pub fn drift(folder: &Folder, plan: &Plan) -> Result<Vec<String>> {
    let Some(last) = commitments(&folder.ledger()).pop() else {
        return Ok(Vec::new());
    };
    Ok(super::diff::between(
        &plan_of(folder, &last)?.design,
        &plan.design,
    ))
}

/// One of the files of a data set.
pub fn open_lines(folder: &Folder, digest: Digest, name: &str) -> Result<Lines> {
    Lines::open(folder, &path(digest, name), digest)
}

pub fn open_tree(folder: &Folder, tree: Digest) -> Result<impl std::io::Read + use<>> {
    let file = path(tree, TREE_FILE);
    let Some(noted) = folder.ledger().noted_digest(&file) else {
        let shown = folder.shown(&file);
        return Err(Error::failed(format!("the ledger does not name {shown}")));
    };
    folder.open_checked(&file, noted)
}

pub fn unpack_tree(folder: &Folder, tree: Digest, destination: &Path) -> Result<()> {
    archive::unpack_rules(open_tree(folder, tree)?, destination)
        .context(folder.shown(&path(tree, TREE_FILE)))
}

/// How many attempts at cells had run to their end, of those begun before a line of the ledger.
pub fn results_before(ledger: &Ledger, line: usize) -> usize {
    let runs = ledger
        .attempts()
        .iter()
        .filter(|attempt| is_scored(&attempt.node) && attempt.begun_at_line < line);
    runs.filter(|attempt| {
        attempt
            .ending
            .as_ref()
            .is_some_and(|ending| ending.excluded.is_none())
    })
    .count()
}

/// The plan that was in force when results began to exist, if it was amended since.
fn blind_plan(folder: &Folder) -> Result<Option<Plan>> {
    let blind = {
        let ledger = folder.ledger();
        let commitments = commitments(&ledger);
        let blind = commitments
            .iter()
            .rfind(|entry| results_before(&ledger, entry.line) == 0);
        blind
            .or(commitments.first())
            .filter(|entry| Some(entry.line) != commitments.last().map(|last| last.line))
            .cloned()
    };
    blind.map(|blind| plan_of(folder, &blind)).transpose()
}

/// By the data set's name, as `frozen_graders`.
pub fn frozen_item_graders(
    folder: &Folder,
    plan: &Plan,
) -> Result<BTreeMap<String, Arc<ItemGrader>>> {
    let mut graders = BTreeMap::new();
    if !plan.design.datasets.is_empty()
        && let Some(frozen) = blind_plan(folder)?
    {
        for (name, then) in frozen.design.datasets {
            let now = plan.design.datasets.get(&name);
            if now.is_some_and(|now| now.grader != then.grader) {
                graders.insert(name, then.grader.clone());
            }
        }
    }
    Ok(graders)
}

/// By `SUITE/TASK`: the graders that were in force when results began to exist, and were amended
/// since.
pub fn frozen_graders(folder: &Folder, plan: &Plan) -> Result<BTreeMap<String, Arc<Grader>>> {
    let Some(frozen) = blind_plan(folder)? else {
        return Ok(BTreeMap::new());
    };

    let mut graders = BTreeMap::new();
    for (id, frozen_task) in frozen.design.tasks() {
        if let Some(task) = plan.design.task(&id)
            && task.grader != frozen_task.grader
        {
            graders.insert(id, frozen_task.grader.clone());
        }
    }
    Ok(graders)
}
