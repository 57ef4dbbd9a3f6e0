//! Checks a published campaign from its folder alone. Nothing in the folder is executed or trusted.

mod bytes;
mod campaign;
mod comparison;
mod departure;
mod derivation;
mod faults;
mod images;
mod pages;
mod partial;
mod private;
mod publication;
pub mod reproduce;
mod rules;
mod walk;

use crate::base::{Error, Result, files};
use crate::engine::derive::Index;
use crate::engine::store::Store;
use crate::engine::{Digest, Folder};
use crate::plan::{Plan, record};
use serde::Serialize;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Default, Serialize)]
pub struct Report {
    pub campaign: String,
    pub ok: bool,
    /// The digest of the ledger's last line.
    pub seal: Option<Digest>,
    pub evidence: Option<&'static str>,
    pub files: usize,
    pub cells: usize,
    /// Of a comparison.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arms: Vec<String>,
    pub claims: Vec<String>,
    /// Each of these fails the campaign.
    pub problems: Vec<String>,
    /// Reasons not to publish it as it is.
    pub warnings: Vec<String>,
    /// What the check does not show.
    pub notes: Vec<String>,
    /// Evidence that `--partial` did without.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<String>,
    /// What could not be checked without it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<String>,
}

/// A campaign in which `verify` found nothing wrong.
pub struct Sound {
    pub folder: Arc<Folder>,
    pub plan: Plan,
    pub index: Index,
}

pub fn campaign(path: &Path, expected: Option<Digest>) -> (Report, Option<Sound>) {
    check(path, expected, false)
}

/// Does without absent evidence. It gives no `Sound`, so nothing can be made from what it passes.
pub fn in_part(path: &Path, expected: Option<Digest>) -> Report {
    check(path, expected, true).0
}

fn check(path: &Path, expected: Option<Digest>, partial: bool) -> (Report, Option<Sound>) {
    let mut report = Report {
        campaign: crate::base::text::one_line(&files::name_of(path)),
        ..Report::default()
    };
    let sound = match examine(path, expected, partial, &mut report) {
        Ok(sound) => sound,
        Err(error) => {
            report.problems.push(error.with_hint());
            None
        }
    };

    report.ok = report.problems.is_empty();
    if !report.ok {
        return (report, None);
    }
    (report, sound)
}

fn examine(
    path: &Path,
    expected: Option<Digest>,
    partial: bool,
    report: &mut Report,
) -> Result<Option<Sound>> {
    // No stat cache is read, so every byte is.
    let folder = Arc::new(Folder::open(
        path.to_owned(),
        Arc::new(Store::empty(std::env::temp_dir())),
    )?);
    let sealed_files = Arc::new(bytes::SealedFiles::of(&folder)?);
    folder.read_through(sealed_files.clone());
    // The other checks must know what to do without.
    if partial {
        sealed_files.conclude(&folder, sealed_files.list(&folder)?, true, report);
    }

    let mut followed = Report {
        seal: folder.ledger().head(),
        files: sealed_files.covered,
        ..report.clone()
    };
    let (plan, faults) = rayon::join(
        || follow_edges(&folder, expected, &mut followed),
        || {
            if partial {
                Ok(Vec::new())
            } else {
                sealed_files.list(&folder)
            }
        },
    );
    if !partial {
        sealed_files.conclude(&folder, faults?, false, report);
    }
    // Whatever else was found in a folder with wrong bytes only follows from them.
    if !report.problems.is_empty() {
        return Ok(None);
    }

    *report = followed;
    let plan = plan?;
    let index = folder.sealed_outputs().clone();
    report.warnings.extend(sealed_files.warnings(&folder));
    Ok(Some(Sound {
        folder,
        plan,
        index,
    }))
}

fn follow_edges(folder: &Folder, expected: Option<Digest>, report: &mut Report) -> Result<Plan> {
    if let Some(expected) = expected
        && let Some(note) = tie_to(folder, expected)?
    {
        report.notes.push(note);
    }

    let latest = record::latest(&folder.ledger())?
        .ok_or_else(|| Error::failed("the ledger names no plan"))?;
    let plan = record::read_plan(folder, latest)?;
    report.evidence = Some(match (&plan.design.compare, &plan.design.import) {
        (Some(_), _) => "comparison",
        (_, Some(_)) => "imported",
        _ => "measured",
    });
    if plan.campaign != folder.name {
        let note = format!("it was sealed under the name {}", plan.campaign);
        report.notes.push(note);
    }
    report.claims = plan.claims.iter().map(|claim| claim.id.clone()).collect();

    derivation::check(folder, &plan, latest, folder.sealed_outputs(), report)?;
    Ok(plan)
}

/// Holds the campaign against a digest that the reader got elsewhere, and says what that leaves
/// open.
fn tie_to(folder: &Folder, expected: Digest) -> Result<Option<String>> {
    let ledger = folder.ledger();
    if let Some(found) = ledger
        .notes()
        .iter()
        .find(|entry| record::printed_digest(entry) == Some(expected))
    {
        // What followed a second freeze of the same plan may stand before it in the ledger.
        let line = if found.note.kind == record::SAME_FREEZE {
            0
        } else {
            found.line
        };
        let later = ledger
            .notes()
            .iter()
            .filter(|entry| entry.note.kind == record::AMEND && entry.line > line);
        let later = crate::base::text::count(later.count(), "amendment");
        return Ok(Some(format!(
            "the expected digest is a freeze's or an amendment's: it binds only the plan, not \
             the results ({later} since)"
        )));
    }

    match ledger.head() {
        Some(head) if head == expected => Ok(None),
        Some(head) if ledger.has_seal(expected) => Err(Error::failed(format!(
            "the expected digest is an earlier seal: the campaign has changed since, and its \
             seal is now {head}"
        ))),
        head => Err(Error::failed(format!(
            "the seal is {}, not the expected {expected}",
            head.unwrap_or(expected)
        ))),
    }
}
