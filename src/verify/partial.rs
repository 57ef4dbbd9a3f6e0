//! Evidence that a folder lacks: a failure that says how to pull it, or with `--partial` a gap that is listed.

use super::Report;
use crate::base::text::count;
use crate::engine::Folder;
use crate::engine::intact::is_evidence;
use crate::engine::kept_out::is_receipt;
use std::collections::BTreeSet;

pub fn how_to_pull(folder: &Folder, missing: &[String]) -> Option<String> {
    let absent = missing.iter().filter(|path| is_evidence(path)).count();
    let pull = folder.pull_command();
    (absent > 0).then(|| {
        let files = count(absent, "evidence file");
        format!(
            "it lacks {files}; fetch what is on a remote with `{pull}`, or check the rest with `mmbt verify --partial`"
        )
    })
}

/// Takes from `missing` what the check can do without. A receipt ties a result to the plan, and git always has it.
pub fn forgo(folder: &Folder, missing: &mut Vec<String>, report: &mut Report) {
    let is_attempts = |path: &str| {
        path.rsplit_once('/')
            .is_some_and(|(it, _)| folder.ledger().attempt(it).is_some())
    };
    let absent: BTreeSet<_> = missing
        .extract_if(.., |path| {
            is_evidence(path) && is_attempts(path) && !is_receipt(path)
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
