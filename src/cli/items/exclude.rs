//! `invalidate` for a data set: one reply, those that a server left unscored, or whole attempts.

use super::find::{self, Item};
use super::grades::StoredGrades;
use crate::base::text::{count, suggest};
use crate::base::{Error, Result, secrets};
use crate::checks::Verdict;
use crate::cli::invocation::{Invocation, Status};
use crate::engine::Folder;
use crate::engine::ledger::Attempt;
use crate::plan::decisions;
use crate::workloads::items::exclusion::Exclusion;
use crate::workloads::items::grade;
use crate::workloads::items::scores::Role;
use crate::workloads::items::sheet::{Case, Sheet};
use serde_json::json;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

/// The record's word for a verdict that was published, and whose file is gone.
const DELETED: &str = "deleted";

/// The data set that an `ask` node names.
fn set_at(node: &str) -> &str {
    node.split('/').nth(1).unwrap_or_default()
}

/// The attempts that count at an `ask` node, each with the grades that the author could have seen.
pub fn standing_attempts(
    folder: &Folder,
    node: &str,
) -> Result<Vec<(Arc<Attempt>, Option<String>)>> {
    let mut standing = Vec::new();
    for replicate in find::replicates(folder, set_at(node))? {
        if replicate.raw.batch.node() != node {
            continue;
        }
        let stored = StoredGrades::open(folder, &replicate.raw);
        for attempt in replicate.attempts.valid {
            let grades = stored
                .as_ref()
                .and_then(|stored| stored.summary_of(&attempt));
            standing.push((attempt, grades));
        }
    }
    Ok(standing)
}

/// The verdict that the author could have seen: that of the last grader that has the item.
fn known_verdict(folder: &Folder, item: &Item) -> Result<Option<&'static str>> {
    for scoring in item.replicate.scorings().rev() {
        if matches!(scoring.role, Role::Frozen) {
            continue;
        }
        let sheet = scoring.sheet(folder, &item.replicate.attempts)?;
        let Some(case) = sheet.case(item.line)? else {
            continue;
        };
        let stored = StoredGrades::open(folder, scoring);
        if let Some(stored) = stored.and_then(|stored| stored.of_case(&sheet, &case)) {
            return Ok(Some(stored.grade.verdict.name()));
        }

        // Deleting a grade does not make it unknown: a seal since the reply shows there was one.
        let began = sheet.replies.source(case.place).attempt.begun_at_line;
        if folder.ledger().is_sealed_after(began)
            && folder.sealed_outputs().contains_key(&scoring.node())
        {
            let again = grade::without_programs(&scoring.grader.scorer, &[case])?;
            let grade = again.and_then(|mut grades| grades.pop());
            return Ok(Some(grade.map_or(DELETED, |grade| grade.verdict.name())));
        }
    }
    Ok(None)
}

fn exclusion_of(sheet: &Sheet, case: &Case, reason: &str, verdict: Option<&str>) -> Exclusion {
    Exclusion {
        attempt: sheet.replies.source(case.place).attempt.folder.clone(),
        question: case.question.digest,
        cell: sheet.batch.cell_id(&case.question.id),
        reason: secrets::redact(reason).into_owned(),
        known_verdict: verdict.map(str::to_owned),
    }
}

pub fn reply(
    invocation: &Invocation,
    folder: &Folder,
    item: &Item,
    reason: &str,
) -> Result<Status> {
    let cell = item.cell();
    let sheet = item.replicate.raw.sheet(folder, &item.replicate.attempts)?;
    let Some(case) = sheet.case(item.line)? else {
        let error = Error::bad_input(format!("{} has no result at {cell}", folder.name));
        return Err(error.hint("build to ask it"));
    };

    let exclusion = exclusion_of(&sheet, &case, reason, known_verdict(folder, item)?);
    exclusion.enter(folder)?;
    decisions::copy_new(folder)?;

    let document = json!({
        "campaign": folder.name,
        "node": item.node(),
        "cell": cell,
        "attempt": exclusion.attempt,
        "known_verdict": exclusion.known_verdict,
    });
    invocation.answer(&document, || {
        let mut text = format!("The reply to {cell} is excluded, and kept.");
        if let Some(verdict) = &exclusion.known_verdict {
            text += &format!(" The record says that its grade was known: {verdict}.");
        }
        text + "\nBuild to ask that item again."
    });
    Ok(0)
}

fn unscored_in(sheet: &Sheet, reason: &str) -> Result<Vec<Exclusion>> {
    let mut exclusions = Vec::new();
    // Items with one question share a reply.
    let mut seen = HashSet::new();
    for page in sheet.pages() {
        for case in sheet.cases(page)? {
            let why = case.entry.finish.and_then(|finish| finish.why_unscored());
            if why.is_some() && seen.insert(case.place) {
                let verdict = Verdict::Unscored.name();
                exclusions.push(exclusion_of(sheet, &case, reason, Some(verdict)));
            }
        }
    }
    Ok(exclusions)
}

/// Those that the campaign has attempts at.
pub fn asked_sets(folder: &Folder) -> BTreeSet<String> {
    let mut sets = BTreeSet::new();
    for attempt in folder.ledger().attempts() {
        if crate::plan::is_ask(&attempt.node) {
            sets.insert(set_at(&attempt.node).to_owned());
        }
    }
    sets
}

/// Leaves alone a reply that the scorer failed on: that is no reason to ask the model again.
pub fn unscored(
    invocation: &Invocation,
    folder: &Folder,
    set: &str,
    reason: &str,
) -> Result<Status> {
    let replicates = find::replicates(folder, set)?;
    if replicates.is_empty() {
        let message = format!("--unscored: {} has no data set `{set}`", folder.name);
        let hint = suggest(set, asked_sets(folder).iter().map(String::as_str));
        return Err(Error::bad_input(message).hint(hint));
    }

    let mut exclusions = Vec::new();
    for replicate in &replicates {
        let sheet = replicate.raw.sheet(folder, &replicate.attempts)?;
        exclusions.extend(unscored_in(&sheet, reason)?);
    }
    for exclusion in &exclusions {
        exclusion.enter(folder)?;
    }
    decisions::copy_new(folder)?;

    let cells: Vec<_> = exclusions.iter().map(|exclusion| &exclusion.cell).collect();
    let document = json!({"campaign": folder.name, "cells": cells});
    invocation.answer(&document, || match cells.len() {
        0 => format!("The server left no reply of {set} unscored."),
        number => format!(
            "Excluded, and kept: the server's replies to {}.\nBuild to ask again.",
            count(number, "item")
        ),
    });
    Ok(0)
}
