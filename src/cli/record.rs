//! `invalidate`: an author's decision to exclude a measurement, put on the record.

use super::invocation::{Invocation, Status};
use super::show;
use crate::base::text::{count, suggest};
use crate::base::{Error, Result};
use crate::engine::Folder;
use crate::engine::ledger::Attempt;
use crate::plan::{cell_run_at, decisions, is_run, record, run_node};
use crate::project::root::Project;
use crate::workloads::cells::doubts;
use crate::workloads::cells::grade::{Grading, Role};
use serde_json::json;
use std::sync::Arc;

/// Exclude a cell's result, keeping it as evidence. The next build measures the cell again
#[derive(clap::Args)]
pub struct InvalidateArguments {
    /// A campaign, or its pipeline's path
    name: String,
    /// SUITE/TASK/REPLICATE, or another observation's node, such as `warmup`
    #[arg(value_name = "CELL", required_unless_present = "doubtful")]
    subject: Option<String>,
    /// What was wrong with the measurement. It is published
    #[arg(long, value_parser = reason)]
    reason: String,
    /// Exclude instead each of its attempts whose evidence is gone for good, and cannot be pulled
    #[arg(long)]
    lost: bool,
    /// Exclude instead every result that a build names as possibly coming from a fault of an
    /// earlier mmbt
    #[arg(long, conflicts_with_all = ["subject", "lost"])]
    doubtful: bool,
}

pub fn reason(typed: &str) -> Result<String, &'static str> {
    if typed.trim().is_empty() {
        return Err("a reason cannot be empty");
    }
    Ok(typed.trim().to_owned())
}

/// The attempt that counts for a node, and the verdict that the author could have seen for it.
fn standing_attempt(folder: &Folder, node: &str) -> Result<Option<(Arc<Attempt>, Option<String>)>> {
    if !is_run(node) {
        let ledger = folder.ledger();
        let attempt = ledger.attempts_at(node).rfind(|attempt| attempt.is_valid());
        return Ok(attempt.map(|attempt| (attempt.clone(), None)));
    }
    let Some((attempt, grades)) = show::result_with_grades(folder, node)? else {
        return Ok(None);
    };

    // Deleting a grade does not make it unknown: a seal since the attempt shows that there was one.
    let was_sealed = folder.ledger().is_sealed_after(attempt.begun_at_line);
    for (grading, grade) in grades.iter().rev() {
        if matches!(grading.role, Role::Frozen) {
            continue;
        }
        if let Some(grade) = grade {
            let verdict = grade.judgement.verdict.name().to_owned();
            return Ok(Some((attempt, Some(verdict))));
        }
        if was_sealed && let Some(verdict) = sealed_verdict(folder, grading) {
            return Ok(Some((attempt, Some(verdict))));
        }
    }
    Ok(Some((attempt, None)))
}

fn sealed_verdict(folder: &Folder, grading: &Grading) -> Option<String> {
    folder.sealed_outputs().get(&grading.node())?.tag.clone()
}

/// Superseded and excluded attempts too, since no build can seal a folder that lacks their files.
fn give_up_lost(
    invocation: &Invocation,
    folder: &Folder,
    node: &str,
    reason: &str,
) -> Result<Status> {
    let is_lost = |attempt: &&Arc<Attempt>| attempt.files().any(|(file, _)| folder.lacks(&file));
    let lost: Vec<_> = folder
        .ledger()
        .attempts_at(node)
        .filter(is_lost)
        .cloned()
        .collect();
    if lost.is_empty() {
        return Err(
            Error::bad_input(format!("{} lacks no evidence at {node}", folder.name))
                .hint("name the cell whose file a build reports as missing"),
        );
    }

    let standing = standing_attempt(folder, node)?;
    for attempt in &lost {
        // This line takes the place of any earlier exclusion, so it repeats what that one said.
        let reason = match attempt.exclusion() {
            Some(earlier) => format!("{earlier}; later: {reason}"),
            None => reason.to_owned(),
        };
        let known_verdict = match (&standing, &attempt.invalidation) {
            (Some((result, verdict)), _) if result.folder == attempt.folder => verdict.clone(),
            (_, Some(earlier)) => earlier.known_verdict.clone(),
            (_, None) => None,
        };
        folder.invalidate(attempt, &reason, known_verdict)?;
    }
    decisions::copy_new(folder)?;

    let attempts: Vec<_> = lost.iter().map(|attempt| &attempt.folder).collect();
    let document = json!({"campaign": folder.name, "node": node, "attempts": attempts});
    invocation.answer(&document, || {
        let mut text = String::new();
        for attempt in &attempts {
            let shown = folder.shown(attempt);
            text += &format!("{shown} is excluded, with its loss on the record.\n");
        }
        text
    });
    Ok(0)
}

fn exclude_doubtful(invocation: &Invocation, folder: &Folder, reason: &str) -> Result<Status> {
    folder.confirm_pulled(None)?;
    let latest = record::latest(&folder.ledger())?;
    let latest = latest.ok_or_else(|| {
        Error::bad_input(format!("{} has no results", folder.name)).hint("build it")
    })?;
    let plan = record::read_plan(folder, latest)?;

    let mut attempts = Vec::new();
    for (cause, cells) in doubts::of(folder, &plan)? {
        for (cell, attempt) in cells {
            let last_grading = Grading::all_of(&cell, &plan, &Default::default()).pop();
            let verdict = last_grading.and_then(|grading| sealed_verdict(folder, &grading));
            folder.invalidate(
                &attempt,
                &format!("{reason}; it may be that {cause}"),
                verdict,
            )?;
            attempts.push(attempt.folder.clone());
        }
    }
    decisions::copy_new(folder)?;
    invocation.answer(
        &json!({"campaign": folder.name, "attempts": attempts}),
        || match attempts.len() {
            0 => format!("{} has no doubtful result.", folder.name),
            number => format!(
                "Excluded, and kept: {}.\nBuild to measure again.",
                count(number, "result")
            ),
        },
    );
    Ok(0)
}

fn no_result(folder: &Folder, node: &str, typed: &str) -> Error {
    let ledger = folder.ledger();
    let hint = if ledger.attempts_at(node).next().is_some() {
        "build to measure it".to_owned()
    } else {
        let valid = ledger
            .attempts()
            .iter()
            .filter(|attempt| attempt.is_valid());
        suggest(
            typed,
            valid.map(|attempt| cell_run_at(&attempt.node).unwrap_or(&attempt.node)),
        )
    };
    Error::bad_input(format!("{} has no result at {typed}", folder.name)).hint(hint)
}

pub async fn invalidate(invocation: &Invocation, arguments: InvalidateArguments) -> Result<Status> {
    let project = Project::find()?.into_writer(&invocation.cancel).await?;
    let folder = project.folder(&project.declared(&arguments.name)?.1)?;
    let Some(subject) = &arguments.subject else {
        return exclude_doubtful(invocation, &folder, &arguments.reason);
    };

    let typed = subject
        .strip_prefix(&format!("{}:", folder.name))
        .unwrap_or(subject);
    let is_node = folder.ledger().attempts_at(typed).next().is_some();
    let node = if is_node {
        typed.to_owned()
    } else {
        run_node(typed)
    };
    if arguments.lost {
        return give_up_lost(invocation, &folder, &node, &arguments.reason);
    }

    let Some((attempt, known_verdict)) = standing_attempt(&folder, &node)? else {
        return Err(no_result(&folder, &node, typed));
    };
    // Whatever is absent now leaves the seal for good.
    folder.confirm_pulled(Some(&attempt))?;
    folder.invalidate(&attempt, &arguments.reason, known_verdict.clone())?;
    decisions::copy_new(&folder)?;

    let document = json!({
        "campaign": folder.name,
        "node": node,
        "attempt": attempt.folder,
        "known_verdict": known_verdict,
    });
    invocation.answer(&document, || {
        let mut text = format!("{} is excluded, and kept.", folder.shown(&attempt.folder));
        if let Some(verdict) = &known_verdict {
            text += &format!(" The record says that its grade was known: {verdict}.");
        }
        text + "\nBuild to measure it again."
    });
    Ok(0)
}
