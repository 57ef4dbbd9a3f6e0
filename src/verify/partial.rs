//! Evidence that a folder lacks: a failure that says how to pull it, or with `--partial` a gap that
//! is listed.

use super::Report;
use crate::base::text::count;
use crate::engine::Folder;
use crate::engine::intact::is_evidence;
use crate::engine::kept_out::is_receipt;
use std::collections::BTreeSet;

pub fn how_to_pull(folder: &Folder, missing: &[String]) -> Option<String> {
    let absent = missing.iter().filter(|path| is_evidence(path)).count();
    if absent == 0 {
        return None;
    }

    let files = count(absent, "evidence file");
    let pull = folder.pull_command();
    Some(format!(
        "it lacks {files}; fetch what is on a remote with `{pull}`, or check the rest with \
         `mmbt verify --partial`"
    ))
}

fn belongs_to_attempt(folder: &Folder, path: &str) -> bool {
    path.rsplit_once('/')
        .is_some_and(|(parent, _)| folder.ledger().attempt(parent).is_some())
}

/// Takes from `missing` what the check can do without. A receipt ties a result to the plan, and git
/// always has it.
pub fn do_without(folder: &Folder, missing: &mut Vec<String>, report: &mut Report) {
    let absent: BTreeSet<_> = missing
        .extract_if(.., |path| {
            is_evidence(path) && belongs_to_attempt(folder, path) && !is_receipt(path)
        })
        .collect();
    if !absent.is_empty() {
        let pull = folder.pull_command();
        report.unchecked.push(format!(
            "that the absent files exist, and hold no credentials; `{pull}` fetches them"
        ));
    }
    report.absent = absent.iter().cloned().collect();
    folder.forgo(absent);
}
