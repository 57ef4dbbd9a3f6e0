//! Decisions that have no copy, because an earlier mmbt entered them. Only git still has the ledger
//! that a merge dropped.

use super::copies::{COPIED, own_decisions, write_copy};
use crate::base::Result;
use crate::base::files::{self, Durability};
use crate::engine::ledger::{self, Ledger};
use crate::engine::{Digest, Folder};
use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

/// What git prints. Nothing where it fails, as for a file that a commit lacks.
fn ask_git(folder: &Folder, arguments: &[&str]) -> Vec<u8> {
    let output = Command::new("git")
        .current_dir(&folder.path)
        .args(arguments)
        .stdin(Stdio::null())
        .output();
    match output {
        Ok(output) if output.status.success() => output.stdout,
        _ => Vec::new(),
    }
}

fn file_at(folder: &Folder, commit: &str, file: &str) -> Vec<u8> {
    ask_git(folder, &["cat-file", "blob", &format!("{commit}:./{file}")])
}

/// The sides of each merge that touched the ledger, and of one that is not committed yet.
fn merges(folder: &Folder) -> Vec<Vec<String>> {
    let arguments = [
        "rev-list",
        "--merges",
        "--full-history",
        "--parents",
        "HEAD",
        "--",
        ledger::FILE,
    ];
    let listed = ask_git(folder, &arguments);

    let mut merges = vec![vec!["HEAD".to_owned(), "MERGE_HEAD".to_owned()]];
    for commits in String::from_utf8_lossy(&listed).lines() {
        merges.push(commits.split(' ').skip(1).map(str::to_owned).collect());
    }
    merges
}

/// Puts into `decisions/` what the dropped side of each merge decided, and the ledger lacks.
pub fn copy_from_merged_ledgers(folder: &Folder) -> Result<()> {
    if !folder
        .path
        .ancestors()
        .any(|above| above.join(".git").exists())
    {
        return Ok(());
    }
    let kept = files::read_if_present(&folder.path.join(ledger::FILE))?.unwrap_or_default();

    for sides in merges(folder) {
        let mut dropped = Vec::new();
        let mut leads_here = false;
        for commit in sides {
            let bytes = file_at(folder, &commit, ledger::FILE);
            if !kept.starts_with(&bytes) {
                dropped.push((commit, bytes));
            } else if !bytes.is_empty() {
                leads_here = true;
            }
        }
        // Otherwise the campaign was begun anew since.
        if !leads_here {
            continue;
        }
        for (commit, bytes) in dropped {
            copy_from(folder, &commit, &bytes)?;
        }
    }
    Ok(())
}

fn copy_from(folder: &Folder, commit: &str, their_ledger: &[u8]) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(their_ledger)?;
    // One that was committed with a conflict in it was no side's record.
    let Ok(theirs) = Ledger::read(file.path()) else {
        return Ok(());
    };

    let known: HashSet<_> = folder
        .ledger()
        .remarks()
        .iter()
        .map(|remark| remark.origin)
        .collect();
    let copied = theirs.notes().iter().rfind(|entered| {
        entered.note.kind == COPIED && entered.note.files.keys().all(|path| !folder.lacks(path))
    });
    let mut lacking = own_decisions(&theirs, copied.map_or(0, |entered| entered.line))?;
    lacking.retain(|remark| !known.contains(&remark.origin));
    if lacking.is_empty() {
        return Ok(());
    }

    // A seal since the merge has removed the plan that their freeze or amendment names.
    for (path, digest) in theirs.files() {
        if path.starts_with("rules/") && folder.lacks(&path) {
            let bytes = file_at(folder, commit, &path);
            if Digest::of(&bytes) == digest {
                files::write(&folder.locate(&path)?, &bytes, Durability::Synced)?;
            }
        }
    }
    write_copy(folder, &lacking)?;
    Ok(())
}
