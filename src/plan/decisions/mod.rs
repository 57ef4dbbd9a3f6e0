//! Keeps what a ledger says besides its attempts through a git merge, which can keep only one side's ledger.
//!
//! Such lines are copied into `decisions/`, where files of two clones never conflict. A copy that the ledger does
//! not name came from the other side: `verify` fails on it, and the next writer adopts its lines.

mod adopt;
mod git;

use crate::base::files::{self, Durability};
use crate::base::{Error, Result, console, json};
use crate::engine::format::Format;
use crate::engine::ledger::{Event, Files, Ledger, Line, Note, Remark};
use crate::engine::{Digest, Folder};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

pub const ROOT: &str = "decisions";

/// The kind of note that names a copy of all the ledger's own decisions since the last such note.
const COPIED: &str = "decisions_copied";
/// The kind of note that names another clone's copies, once their lines are entered.
const ADOPTED: &str = "decisions_adopted";

/// The first line of a copy.
#[derive(Serialize, Deserialize)]
struct Header {
    format: Format<1>,
}

/// A line of another clone's ledger.
struct Foreign {
    text: String,
    line: Line,
}

pub fn is_copy(path: &str) -> bool {
    let name = path
        .strip_prefix(ROOT)
        .and_then(|rest| rest.strip_prefix('/'));
    name.is_some_and(|name| name.ends_with(".jsonl"))
}

/// Routine notes describe files that a build makes again. A claim that was published is for good.
fn is_decision(event: &Event) -> bool {
    match event {
        Event::Invalidate { .. } => true,
        Event::Note(note) => !note.routine || note.kind == super::claims::NOTE,
        Event::Begin { .. } | Event::End { .. } | Event::Seal(_) => false,
    }
}

fn line_of_last_copy(ledger: &Ledger) -> Option<usize> {
    let last = ledger
        .notes()
        .iter()
        .rfind(|entered| entered.note.kind == COPIED);
    last.map(|entered| entered.line)
}

/// Those that were first entered in this ledger, after one of its lines.
fn own_decisions(ledger: &Ledger, after_line: usize) -> Result<Vec<&Remark>> {
    let mut decisions = Vec::new();
    for remark in ledger.remarks() {
        if remark.line <= after_line || remark.is_adopted {
            continue;
        }
        let line: Line = json::parse(&remark.text)?;
        if is_decision(&line.event) {
            decisions.push(remark);
        }
    }
    Ok(decisions)
}

fn write_copy(folder: &Folder, decisions: &[&Remark]) -> Result<Files> {
    let Some(first) = decisions.first() else {
        return Ok(Files::new());
    };
    let mut bytes = serde_json::to_vec(&Header {
        format: Format::FIRST,
    })?;
    bytes.push(b'\n');
    for remark in decisions {
        bytes.extend(&remark.text);
    }
    let digest = Digest::of(&bytes);

    let path = format!("{ROOT}/{:08}-{}.jsonl", first.line, digest.short());
    files::write(&folder.locate(&path)?, &bytes, Durability::Synced)?;
    Ok(Files::from([(path, digest)]))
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

fn parse_copy(bytes: &[u8], shown: &str) -> Result<Vec<Foreign>> {
    let unreadable = |line: usize, cause: serde_json::Error| {
        Error::failed(format!("{shown}:{line}: {cause}"))
            .hint("put the file back as mmbt wrote it, from git")
    };
    let mut texts = json::lines(bytes);
    json::parse::<Header>(texts.next().unwrap_or_default())
        .map_err(|cause| unreadable(1, cause))?;

    let mut lines = Vec::new();
    for (index, text) in texts.enumerate() {
        let line = json::parse(text).map_err(|cause| unreadable(index + 2, cause))?;
        lines.push(Foreign {
            text: String::from_utf8_lossy(text).into_owned(),
            line,
        });
    }
    Ok(lines)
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
