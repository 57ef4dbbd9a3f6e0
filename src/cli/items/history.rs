//! Every reply to one item's question, and what became of each.

use super::find::Item;
use crate::base::{Context, Result, files, json};
use crate::engine::ledger::Attempt;
use crate::engine::lines::Lines;
use crate::engine::{Digest, Folder};
use crate::workloads::items::exclusion;
use crate::workloads::items::log::{Entry, REPLIES_FILE};
use crate::workloads::items::sheet::Sheet;
use serde::{Deserialize, Serialize};
use std::io::BufReader;
use std::sync::Arc;

#[derive(Serialize)]
pub struct Recorded {
    pub attempt: String,
    pub standing: String,
    #[serde(skip)]
    pub is_result: bool,
    #[serde(flatten)]
    pub entry: Entry,
}

fn open(folder: &Folder, attempt: &Attempt) -> Result<Lines> {
    let file = attempt.path_of(REPLIES_FILE);
    if let Ok(digest) = attempt.digest_of(REPLIES_FILE) {
        return Lines::open(folder, &file, digest);
    }

    // Still running, so there is nothing yet to check it against.
    let shown = folder.shown(&file);
    let opened = files::open_regular(&folder.locate(&file)?).context(&shown)?;
    Lines::new(shown, Box::new(BufReader::new(opened)))
}

/// Each with its line. An attempt that has not ended may stop in half a line.
fn entries_for(lines: &Lines, question: Digest) -> Result<Vec<(usize, Entry)>> {
    #[derive(Deserialize)]
    struct Head {
        question: Digest,
    }

    let mut entries = Vec::new();
    for line in 0..lines.count() {
        let bytes = lines.bytes(line)?;
        if json::parse::<Head>(&bytes).is_ok_and(|head| head.question == question) {
            entries.push((line, json::parse(&bytes)?));
        }
    }
    Ok(entries)
}

/// For a reply that is not the item's result.
fn standing(folder: &Folder, attempt: &Arc<Attempt>, entry: &Entry) -> Result<String> {
    if entry.finish.is_none() {
        return Ok("excluded: it was cut, and not by the model".to_owned());
    }
    let exclusions = exclusion::of(&folder.ledger(), std::slice::from_ref(attempt))?;
    let mut exclusions = exclusions.iter();
    let own = exclusions.find(|exclusion| exclusion.question == entry.question);
    let reason = own.map(|exclusion| exclusion.reason.as_str());
    Ok(match reason.or(attempt.exclusion()) {
        Some(reason) => format!("excluded: {reason}"),
        None if attempt.ending.is_none() => "its attempt has not ended".to_owned(),
        None => "superseded".to_owned(),
    })
}

/// Oldest first.
pub fn replies_to(folder: &Folder, item: &Item, sheet: &Sheet) -> Result<Vec<Recorded>> {
    let question = item.question.digest;
    let result = sheet.replies.place_of(question).map(|place| {
        let attempt = &sheet.replies.source(place).attempt;
        (attempt.folder.as_str(), place.line as usize)
    });

    let attempts: Vec<_> = folder.ledger().attempts_at(&item.node()).cloned().collect();
    let mut replies = Vec::new();
    for attempt in &attempts {
        // The sheet has opened those that count. The others may be lost, or not pulled.
        let Ok(lines) = open(folder, attempt) else {
            continue;
        };
        for (line, entry) in entries_for(&lines, question)? {
            let is_result = result == Some((attempt.folder.as_str(), line));
            let standing = if is_result {
                "the item's result".to_owned()
            } else {
                standing(folder, attempt, &entry)?
            };
            replies.push(Recorded {
                attempt: attempt.folder.clone(),
                standing,
                is_result,
                entry,
            });
        }
    }
    Ok(replies)
}
