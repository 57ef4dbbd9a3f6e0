//! Runs a list of checks on a workspace, each by its kind.

use super::{Check, CheckRunner, Finding, Judgement, Verdict, document, each, file, program};
use crate::base::{Result, blocking, files};
use crate::engine::Digest;
use crate::sandbox::workspace::{Unlocked, Workspace};
use std::collections::BTreeMap;
use std::path::Path;

/// For a check that runs no program. The digest is that of the file that the check names.
fn examine_files(check: &Check, root: &Path) -> Result<(Finding, Option<Digest>)> {
    let _unlocked = Unlocked::all_in(root)?;
    if check.file.is_some() {
        file::examine(check, root)
    } else if check.each.is_some() {
        Ok((each::examine(check, root)?, None))
    } else {
        document::examine(check, root)
    }
}

impl CheckRunner {
    /// An error is mmbt's own failure. A grader's is the verdict `unscored`.
    pub async fn judge(&self, checks: &[Check]) -> Result<Judgement> {
        let mut judgement = Judgement {
            verdict: Verdict::Unscored,
            checks: Vec::new(),
            files: BTreeMap::new(),
            log: String::new(),
        };
        let mut untouched = None;
        for check in checks {
            // Each program gets a copy of its own, so that no check sees what another left.
            let copy = match untouched.take() {
                Some(copy) => copy,
                None => self.copy_workspace().await?,
            };
            let root = copy.path().to_owned();

            let finding = if check.is_program() {
                // Git reads a link and does not follow it, so a cut one would look like a change.
                if check.completion_tag.is_none() {
                    blocking(move || Workspace::open(&root)?.cut_links_out()).await?;
                }
                program::examine(check, copy.path(), self, &mut judgement.log).await?
            } else {
                let owned_check = check.clone();
                let (finding, digest) =
                    blocking(move || examine_files(&owned_check, &root)).await?;
                if let Some(name) = check.named_file() {
                    judgement.files.insert(name.clone(), digest);
                }
                finding
            };

            files::confirm_room(copy.path())?;
            if !check.is_program() {
                untouched = Some(copy);
            }
            judgement.checks.push(finding);
        }

        judgement.verdict = Verdict::of_all(&judgement.checks);
        Ok(judgement)
    }
}
