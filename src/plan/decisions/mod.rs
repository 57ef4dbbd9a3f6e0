//! Keeps what a ledger says besides its attempts through a git merge, which can keep only one
//! side's ledger.
//!
//! Such lines are copied into `decisions/`, where files of two clones never conflict. A copy that
//! the ledger does not name came from the other side: `verify` fails on it, and the next writer
//! adopts its lines.

mod adopt;
mod copies;
mod git;

pub use copies::ROOT;

use crate::base::{Result, console, files};
use crate::engine::ledger::{Event, Files, Ledger, Note};
use crate::engine::{Digest, Folder};
use copies::{COPIED, is_decision, own_decisions, parse_copy, write_copy};
use std::collections::HashSet;

/// The kind of note that names another clone's copies, once their lines are entered.
const ADOPTED: &str = "decisions_adopted";

pub fn is_copy(path: &str) -> bool {
    let name = path
        .strip_prefix(ROOT)
        .and_then(|rest| rest.strip_prefix('/'));
    name.is_some_and(|name| name.ends_with(".jsonl"))
}

fn line_of_last_copy(ledger: &Ledger) -> Option<usize> {
    let last = ledger
        .notes()
        .iter()
        .rfind(|entered| entered.note.kind == COPIED);
    last.map(|entered| entered.line)
}

fn name_in_ledger(folder: &Folder, kind: &str, copies: Files) -> Result<()> {
    if !copies.is_empty() {
        folder.append(Event::Note(Note {
            files: copies,
            routine: true,
            ..Note::new(kind, &())?
        }))?;
    }
    Ok(())
}

/// Copies the decisions that have no copy yet.
pub fn copy_new(folder: &Folder) -> Result<()> {
    let ledger = folder.ledger();
    let new = own_decisions(&ledger, line_of_last_copy(&ledger).unwrap_or(0))?;
    let copy = write_copy(folder, &new)?;
    drop(ledger);

    name_in_ledger(folder, COPIED, copy)
}

/// The copies that the ledger does not name.
pub fn unadopted(folder: &Folder) -> Result<Vec<String>> {
    let ledger = folder.ledger();
    let named: HashSet<_> = ledger
        .notes()
        .iter()
        .flat_map(|entered| entered.note.files.keys())
        .collect();

    let mut paths = Vec::new();
    for entry in files::visible_entries(&folder.path.join(ROOT))? {
        let path = format!("{ROOT}/{}", files::name_of(&entry));
        if is_copy(&path) && !named.contains(&path) {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Enters the other side's decisions after a merge. Its attempts must be in the ledger already.
pub fn adopt_after_merge(folder: &Folder, has_new_attempts: bool) -> Result<()> {
    let ledger = folder.ledger();
    let has_no_copies =
        line_of_last_copy(&ledger).is_none() && !own_decisions(&ledger, 0)?.is_empty();
    drop(ledger);
    if has_new_attempts || has_no_copies {
        git::copy_from_merged_ledgers(folder)?;
    }

    let mut copies = Files::new();
    let mut foreign = Vec::new();
    for path in unadopted(folder)? {
        let bytes = files::read_if_present(&folder.locate(&path)?)?.unwrap_or_default();
        foreign.extend(parse_copy(&bytes, &folder.shown(&path))?);
        copies.insert(path, Digest::of(&bytes));
    }
    if copies.is_empty() {
        return Ok(());
    }

    foreign.sort_by(|a, b| a.line.at.cmp(&b.line.at));
    let mut known: HashSet<_> = folder
        .ledger()
        .remarks()
        .iter()
        .map(|remark| remark.origin)
        .collect();
    for decision in foreign {
        if !is_decision(&decision.line.event) || !known.insert(Digest::of(&decision.text)) {
            continue;
        }
        let what = adopt::enter(folder, decision)?;
        console::say(format_args!(
            "{}: adopted {what}, which the ledger lacked",
            folder.name
        ));
    }
    name_in_ledger(folder, ADOPTED, copies)
}
