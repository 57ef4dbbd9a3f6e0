//! `invalidate`: an author's decision to exclude a measurement, put on the record.

use super::invocation::{Invocation, Status};
use super::{items, show};
use crate::base::text::{count, suggest};
use crate::base::{Error, Result};
use crate::engine::Folder;
use crate::engine::ledger::Attempt;
use crate::plan::{cell_run_at, decisions, is_ask, is_run, record, run_node};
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
    /// SUITE/TASK/REPLICATE, SET/ID/REPLICATE, or another observation's node, such as `warmup` or
    /// `ask/SET/REPLICATE`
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
    /// With a data set's name as CELL: exclude each of its replies that the server left unscored
    #[arg(long, conflicts_with_all = ["doubtful", "lost"])]
    unscored: bool,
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

/// A data set's replicate may have its replies in several.
fn standing_attempts(folder: &Folder, node: &str) -> Result<Vec<(Arc<Attempt>, Option<String>)>> {
    if is_ask(node) {
        return items::exclude::standing_attempts(folder, node);
    }
    Ok(Vec::from_iter(standing_attempt(folder, node)?))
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

    let standing = standing_attempts(folder, node)?;
    for attempt in &lost {
        // This line takes the place of any earlier exclusion, so it repeats what that one said.
        let reason = match attempt.exclusion() {
            Some(earlier) => format!("{earlier}; later: {reason}"),
            None => reason.to_owned(),
        };
        let mut results = standing.iter();
        let result = results.find(|(result, _)| result.folder == attempt.folder);
        let known_verdict = match (result, &attempt.invalidation) {
            (Some((_, verdict)), _) => verdict.clone(),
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
    let is_dataset = items::exclude::asked_sets(folder).contains(typed);
    let ledger = folder.ledger();
    let hint = if ledger.attempts_at(node).next().is_some() {
        "build to measure it".to_owned()
    } else if is_dataset {
        format!("name one reply as {typed}/ID/1, or all as ask/{typed}/1, or add --unscored")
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

fn exclude_results(
    invocation: &Invocation,
    folder: &Folder,
    (node, typed): (&str, &str),
    reason: &str,
) -> Result<Status> {
    let standing = standing_attempts(folder, node)?;
    let Some((first, known_verdict)) = standing.first() else {
        return Err(no_result(folder, node, typed));
    };
    for (attempt, _) in &standing {
        // Whatever is absent now leaves the seal for good.
        folder.confirm_pulled(Some(attempt))?;
    }
    for (attempt, known_verdict) in &standing {
        folder.invalidate(attempt, reason, known_verdict.clone())?;
    }
    decisions::copy_new(folder)?;

    let attempts = standing.iter().map(|(attempt, _)| &attempt.folder);
    let document = json!({
        "campaign": folder.name,
        "node": node,
        "attempt": first.folder,
        "attempts": attempts.collect::<Vec<_>>(),
        "known_verdict": known_verdict,
    });
    invocation.answer(&document, || {
        let mut text = String::new();
        for (attempt, known_verdict) in &standing {
            text += &format!("{} is excluded, and kept.", folder.shown(&attempt.folder));
            if let Some(verdict) = known_verdict {
                text += &format!(" The record says that its grade was known: {verdict}.");
            }
            text += "\n";
        }
        text + "Build to measure it again."
    });
    Ok(0)
}

/// The folder of the campaign that was named. A sweep has no results but its arms'.
fn measured_folder(project: &Project, typed: &str) -> Result<Arc<Folder>> {
    let (declared, name) = project.declared(typed)?;
    if let [arm, .., sweep] = &declared[..]
        && sweep.name == name
    {
        let error = Error::bad_input(format!("{name} is a sweep, and has no result of its own"));
        return Err(error.hint(format!("name one of its arms, such as {}", arm.name)));
    }
    project.folder(&name)
}

pub async fn invalidate(invocation: &Invocation, arguments: InvalidateArguments) -> Result<Status> {
    let project = Project::find()?.into_writer(&invocation.cancel).await?;
    let folder = measured_folder(&project, &arguments.name)?;
    let reason = &arguments.reason;
    let Some(subject) = &arguments.subject else {
        return exclude_doubtful(invocation, &folder, reason);
    };

    let typed = subject
        .strip_prefix(&format!("{}:", folder.name))
        .unwrap_or(subject);
    if arguments.unscored {
        return items::exclude::unscored(invocation, &folder, typed.trim_end_matches('/'), reason);
    }

    let is_node = folder.ledger().attempts_at(typed).next().is_some();
    let mut node = typed.to_owned();
    if !is_node {
        node = match items::find_in(&folder, typed)? {
            Some(item) if arguments.lost => item.node(),
            Some(item) => return items::exclude::reply(invocation, &folder, &item, reason),
            None => run_node(typed),
        };
    }
    if arguments.lost {
        return give_up_lost(invocation, &folder, &node, reason);
    }
    exclude_results(invocation, &folder, (&node, typed), reason)
}
