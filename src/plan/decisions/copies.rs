//! The files in `decisions/`, and the lines of a ledger that go into them.

use crate::base::files::{self, Durability};
use crate::base::{Error, Result, json};
use crate::engine::format::Format;
use crate::engine::ledger::{Event, Files, Ledger, Line, Remark};
use crate::engine::{Digest, Folder};
use crate::plan::claims;
use serde::{Deserialize, Serialize};

pub const ROOT: &str = "decisions";

/// The kind of note that names a copy of all the ledger's own decisions since the last such note.
pub const COPIED: &str = "decisions_copied";

/// The first line of a copy.
#[derive(Serialize, Deserialize)]
struct Header {
    format: Format<1>,
}

/// A line of another clone's ledger.
pub struct ForeignLine {
    pub text: String,
    pub line: Line,
}

/// Routine notes describe files that a build makes again. A claim that was published is for good.
pub fn is_decision(event: &Event) -> bool {
    match event {
        Event::Invalidate { .. } => true,
        Event::Note(note) => !note.routine || note.kind == claims::NOTE,
        Event::Begin { .. } | Event::End { .. } | Event::Seal(_) => false,
    }
}

/// Those that were first entered in this ledger, after one of its lines.
pub fn own_decisions(ledger: &Ledger, after_line: usize) -> Result<Vec<&Remark>> {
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

pub fn write_copy(folder: &Folder, decisions: &[&Remark]) -> Result<Files> {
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

pub fn parse_copy(bytes: &[u8], shown: &str) -> Result<Vec<ForeignLine>> {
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
        lines.push(ForeignLine {
            text: String::from_utf8_lossy(text).into_owned(),
            line,
        });
    }
    Ok(lines)
}
